# Edge boxes under FusionDirector. npud asks for no rights and never calls an API server.
nodeSelector: {pool: edge}
settings:
  fusionDirector: true
  log: {edgeFile: /var/alog/AtlasEdge_log/devicePlugin.log}
  kubernetes: {enabled: false}
  topology: {enabled: false}
