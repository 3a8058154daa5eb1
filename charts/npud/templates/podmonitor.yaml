{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "npud.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "npud.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- with .Values.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: npud
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
      {{- end }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
