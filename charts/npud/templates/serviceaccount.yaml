apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "npud.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
automountServiceAccountToken: {{ .Values.settings.kubernetes.enabled }}
