# Atlas 200I SoC boards. The driver's library works only beside its two daemons, which npud starts.
nodeSelector: {pool: soc}
writableRoot: true
hostPaths:
  - {path: /var/slogd, type: File}
  - {path: /var/dmp_daemon, type: File}
  - {path: /etc/hdcBasic.cfg, type: File}
  - {path: /etc/slog.conf, type: File}
