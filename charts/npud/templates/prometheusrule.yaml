{{- if .Values.monitoring.rules }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "npud.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "monitoring/rules.yaml" | replace "docs/runbook.md" .Values.monitoring.runbookUrl | nindent 2 }}
{{- end }}
