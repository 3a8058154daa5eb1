{{- define "npud.binding" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "npud.fullname" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ include "npud.clusterName" .root | quote }}
{{- end -}}

{{- if .Values.settings.kubernetes.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "npud.clusterName" . | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  # Labels and annotations are patched through the status too, which cannot change the spec.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # kubelet's /pods. Not nodes/proxy, which would also allow running commands in any container.
  - {apiGroups: [""], resources: [nodes/pods], verbs: [get]}
  # A job's reset-config and data-trace maps are in the job's namespace.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- if has (dig "faults" "hotReset" "none" .Values.settings | toString | trim | lower) (list "online" "1") }}
  # Online recovery writes a job's reset-config and fault-config maps.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, update]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "npud.clusterName" . | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
{{ include "npud.binding" (dict "root" . "kind" "ClusterRole") }}
---
# Volcano and ClusterD look for the device-info ConfigMaps here, wherever npud is installed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "npud.clusterName" . | quote }}
  namespace: kube-system
  labels:
    {{- include "npud.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "npud.clusterName" . | quote }}
  namespace: kube-system
  labels:
    {{- include "npud.labels" . | nindent 4 }}
{{ include "npud.binding" (dict "root" . "kind" "Role") }}
{{- end }}
