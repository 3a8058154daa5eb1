apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "npud.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
data:
  npud.yaml: |
    {{- include "npud.settings" . | nindent 4 }}
  {{- range $name, $text := .Values.files }}
  {{ $name }}: {{ toJson $text }}
  {{- end }}
