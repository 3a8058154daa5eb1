{{/*
The host paths that the enabled features need, as JSON: {"MOUNT POINT": {path, type, writable}}.
Folders, not sockets: a mounted socket file goes stale when its server restarts.
*/}}
{{- define "npud.hostPaths" -}}
{{- $s := .Values.settings -}}
{{- $paths := list
      (dict "path" $s.stateDirectory "writable" true)
      (dict "path" $s.kubelet.devicePlugins "writable" true "type" "Directory")
      (dict "path" (print $s.kubelet.root "/pod-resources"))
      (dict "path" "/dev" "writable" true "type" "Directory")
      (dict "path" "/run/vnpu_cfg_lock" "writable" true) -}}
{{- /* The driver may be behind any symlink, and may be installed or replaced at any time. */ -}}
{{- $paths = append $paths (dict "path" "/" "inside" "/hostfs" "type" "Directory") -}}
{{- /* For npu-smi, and for the policy files' usual place. */ -}}
{{- $paths = append $paths (dict "path" "/usr/local") -}}

{{- $written := list -}}
{{- if $s.kubernetes.enabled -}}
  {{- $paths = append $paths (dict "path" (print $s.kubelet.root "/pods-api")) -}}
  {{- $written = list $s.kubernetes.resetDirectory $s.kubernetes.dataTraceDirectory -}}
{{- end -}}
{{- if not $s.allocation.presetVnpus -}}
  {{- /* Never created here: the driver's installer fills it only if it is missing. */ -}}
  {{- $paths = append $paths (dict "path" "/etc/vnpu.cfg" "writable" true "type" "File") -}}
{{- end -}}
{{- if eq $s.allocation.injection "cdi" }}{{ $written = append $written $s.allocation.cdiDirectory }}{{ end -}}
{{- with $s.allocation.softShareDirectory }}{{ $written = concat $written (list . $s.allocation.quotaDirectory) }}{{ end -}}
{{- range $key := list "file" "edgeFile" -}}
  {{- with dig "log" $key "" $s }}{{ $written = append $written (dir .) }}{{ end -}}
{{- end -}}
{{- if $s.topology.enabled -}}
  {{- $written = concat $written (list (dir $s.topology.file) $s.topology.rasRoot | compact) -}}
{{- end -}}
{{- range $written -}}
  {{- if not (hasPrefix (print $s.stateDirectory "/") .) -}}
    {{- $paths = append $paths (dict "path" . "writable" true) -}}
  {{- end -}}
{{- end -}}

{{- if $s.duplicates.enabled -}}
  {{- $folders := list -}}
  {{- range $key := list "containerdSockets" "dockerSockets" "criSockets" -}}
    {{- range get $s.duplicates $key | default list }}{{ $folders = append $folders (dir .) }}{{ end -}}
  {{- end -}}
  {{- range $folder := uniq $folders -}}
    {{- $covered := false -}}
    {{- range $folders }}{{ if hasPrefix (print . "/") $folder }}{{ $covered = true }}{{ end }}{{ end -}}
    {{- if not $covered }}{{ $paths = append $paths (dict "path" $folder "inside" (print "/host" $folder)) }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- /* A shadow writes nothing. The driver's library still needs its nodes and locks. */ -}}
{{- if $s.shadow -}}
  {{- $kept := list -}}
  {{- range $paths -}}
    {{- if or (not .writable) (has .path (list "/dev" "/run/vnpu_cfg_lock")) }}{{ $kept = append $kept . }}{{ end -}}
  {{- end -}}
  {{- $paths = append $kept (dict "path" $s.kubelet.devicePlugins "type" "Directory") -}}
{{- end -}}

{{- $byMount := dict -}}
{{- range concat $paths .Values.hostPaths }}{{ $_ := set $byMount (.inside | default .path | clean) . }}{{ end -}}
{{- toJson $byMount -}}
{{- end -}}

{{- define "npud.volumeName" -}}
{{- regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trunc 54 | trimAll "-" }}-{{ sha256sum . | trunc 6 -}}
{{- end -}}
