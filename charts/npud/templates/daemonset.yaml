{{- $hostPaths := include "npud.hostPaths" . | fromJson }}
{{- $scheme := ternary "HTTPS" "HTTP" (not (empty .Values.tlsSecret)) }}
{{- /* The driver's libraries and tools keep their locks and logs in these. */}}
{{- $scratch := list }}
{{- range list "/run" "/tmp" "/var/log" "/var/log/lingqu" }}
{{- if not (or (hasKey $hostPaths .) (hasKey $hostPaths (dir .))) }}{{ $scratch = append $scratch . }}{{ end }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "npud.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "npud.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "npud.selectorLabels" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "npud.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/settings: {{ include "npud.restartChecksum" . }}
        {{- if .Values.monitoring.scrapeAnnotations }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.settings.http.port | quote }}
        prometheus.io/scheme: {{ lower $scheme }}
        {{- end }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "npud.fullname" . }}
      # The driver names a chip's processes by their IDs on the host.
      hostPID: true
      enableServiceLinks: false
      {{- range $key := list "hostNetwork" "runtimeClassName" "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: npud
          image: {{ include "npud.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [npud, run]
          env:
            - {name: NPUD_CONFIG, value: /etc/npud/npud.yaml}
            {{- range $name, $field := dict "NODE_NAME" "spec.nodeName" "HOST_IP" "status.hostIP" "HOSTNAME" "metadata.name" "POD_NAMESPACE" "metadata.namespace" "POD_UID" "metadata.uid" }}
            - {name: {{ $name }}, valueFrom: {fieldRef: {fieldPath: {{ $field }}}}}
            {{- end }}
            {{- range $name, $value := .Values.extraEnv }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.settings.http.port }}, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 30
            timeoutSeconds: 5
          # Readiness is probed as soon as this has passed, so a new pod is ready within seconds.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          # The driver demands it. Every process but the monitor drops its capabilities as it starts.
          securityContext:
            privileged: true
            readOnlyRootFilesystem: {{ not .Values.writableRoot }}
          # The default would leave a file in the host's /dev.
          terminationMessagePath: /run/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/npud, readOnly: true}
            - {name: sockets, mountPath: {{ .Values.settings.runDirectory | default "/run/npud" | quote }}}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/npud-tls, readOnly: true}
            {{- end }}
            {{- range $scratch }}
            - {name: {{ include "npud.volumeName" . }}, mountPath: {{ . }}}
            {{- end }}
            {{- range $inside, $host := $hostPaths }}
            - name: {{ include "npud.volumeName" $inside }}
              mountPath: {{ quote $inside }}
              readOnly: {{ not $host.writable }}
              {{- if $host.inside }}
              # Or the copies of other containers' mounts would keep those busy.
              mountPropagation: {{ $.Values.mountPropagation | default "HostToContainer" }}
              {{- end }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ include "npud.fullname" . }}}
        - name: sockets
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range $scratch }}
        - name: {{ include "npud.volumeName" . }}
          emptyDir: {{ if eq . "/run" }}{medium: Memory}{{ else }}{}{{ end }}
        {{- end }}
        {{- range $inside, $host := $hostPaths }}
        - name: {{ include "npud.volumeName" $inside }}
          hostPath:
            path: {{ quote $host.path }}
            type: {{ hasKey $host "type" | ternary $host.type "DirectoryOrCreate" | quote }}
        {{- end }}
