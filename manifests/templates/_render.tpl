{{- /* Takes [root, path]. Prints the file's text, with this release's namespace and the name of its Secret. */ -}}
{{- define "understudy.read" -}}
  {{- $root := index . 0 -}}
  {{- $text := $root.Files.Get (index . 1) | replace "$(NAMESPACE)" $root.Release.Namespace -}}
  {{- $text = regexReplaceAllLiteral "namespace: understudy\\b" $text (printf "namespace: %q" $root.Release.Namespace) -}}
  {{- $secret := $root.Values.existingSecret | default "understudy-tokens" -}}
  {{- replace "name: understudy-tokens" (printf "name: %q" $secret) $text -}}
{{- end -}}

{{- /* Takes [object, groups, values]. Sets the fields that the groups of fields.yaml name. */ -}}
{{- define "understudy.setFields" -}}
  {{- $object := index . 0 -}}
  {{- range $group := index . 1 -}}
    {{- if regexMatch (printf "^%s$" $group.objects) (printf "%s/%s" $object.kind $object.metadata.name) -}}
      {{- range $path, $name := $group.fields -}}
        {{- $value := index $ 2 -}}
        {{- range splitList "." $name }}{{ $value = get ($value | default dict) . }}{{ end -}}
        {{- if $value }}{{ include "understudy.setField" (list $object (splitList " " $path) $value) }}{{ end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- /* Takes [parent, steps, value]. */ -}}
{{- define "understudy.setField" -}}
  {{- $parent := index . 0 -}}
  {{- $step := first (index . 1) -}}
  {{- $rest := rest (index . 1) -}}
  {{- $value := index . 2 -}}
  {{- if kindIs "slice" $parent -}}
    {{- range $index, $item := $parent -}}
      {{- if has $step (list "*" (toString $index) $item.name) }}{{ include "understudy.setField" (list $item $rest $value) }}{{ end -}}
    {{- end -}}
  {{- else if eq (join " " $rest) "+" -}}
    {{- $_ := set $parent $step (concat (get $parent $step | default list) $value) -}}
  {{- else if or $rest (kindIs "map" $value) -}}
    {{- $child := get $parent $step | default dict -}}
    {{- $_ := set $parent $step $child -}}
    {{- if $rest -}}
      {{- include "understudy.setField" (list $child $rest $value) -}}
    {{- else -}}
      {{- range $key, $item := $value }}{{ $_ := set $child $key $item }}{{ end -}}
    {{- end -}}
  {{- else -}}
    {{- /* A variable's value is always text. */ -}}
    {{- $_ := set $parent $step (eq $step "value" | ternary (toString $value) $value) -}}
  {{- end -}}
{{- end -}}
