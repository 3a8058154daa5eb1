{{- define "npud.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-npud" .Release.Name) (contains "npud" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, which another release's must not clash with. */}}
{{- define "npud.clusterName" -}}
{{- printf "%s:%s" (include "npud.fullname" .) .Release.Namespace -}}
{{- end -}}

{{- define "npud.selectorLabels" -}}
app.kubernetes.io/name: npud
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "npud.labels" -}}
{{ include "npud.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | quote }}
{{- end -}}

{{- define "npud.image" -}}
{{- $image := .Values.image -}}
{{- list $image.registry $image.repository | compact | join "/" -}}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end -}}

{{/* The settings file, with the paths that differ inside the container. */}}
{{- define "npud.settings" -}}
{{- $own := dict
      "driver" (dict "root" "/hostfs")
      "faults" (dict "policyDirectory" "/etc/npud")
      "allocation" (dict "customNamesFile" "/etc/npud/deviceNameCustomization.json") -}}
{{- if .Values.tlsSecret -}}
  {{- $_ := set $own "http" (dict "tlsCertificate" "/etc/npud-tls/tls.crt" "tlsKey" "/etc/npud-tls/tls.key") -}}
{{- end -}}
{{- $settings := mergeOverwrite $own (deepCopy .Values.settings) -}}
{{- range $key := list "containerdSockets" "dockerSockets" "criSockets" -}}
  {{- $inside := list -}}
  {{- range get $settings.duplicates $key | default list }}{{ $inside = append $inside (print "/host" .) }}{{ end -}}
  {{- $_ := set $settings.duplicates $key $inside -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}

{{/* Changes when something changes that npud reads only as it starts. */}}
{{- define "npud.restartChecksum" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- $_ := set $settings "log" (omit ($settings.log | default dict) "level") -}}
{{- $_ := unset $settings.allocation "excludedChips" -}}
{{- list $settings (get .Values.files "deviceNameCustomization.json") | toJson | sha256sum -}}
{{- end -}}
