package zeebe

import (
	"reflect"
	"strings"
)

// maxKeywordLength is the ignore_above of variable values in the exporter's template. It is also Tasklist's preview length.
const maxKeywordLength = 8191

// modelledValueTypes are the value types whose fields are modelled, and therefore mapped strictly.
var modelledValueTypes = map[string]reflect.Type{
	"PROCESS": reflect.TypeFor[ProcessValue](), "FORM": reflect.TypeFor[FormValue](),
	"PROCESS_INSTANCE": reflect.TypeFor[ProcessInstanceValue](), "JOB": reflect.TypeFor[JobValue](),
	"USER_TASK": reflect.TypeFor[UserTaskValue](), "VARIABLE": reflect.TypeFor[VariableValue](),
	"INCIDENT": reflect.TypeFor[IncidentValue](),
}

type mapping struct {
	Type        string             `json:"type,omitempty"`
	Dynamic     string             `json:"dynamic,omitempty"`
	Enabled     *bool              `json:"enabled,omitzero"`
	IgnoreAbove int                `json:"ignore_above,omitzero"`
	Properties  map[string]mapping `json:"properties,omitempty"`
}

// buildMapping returns a strict mapping for struct t. A field's es tag overrides the type implied by its Go type.
func buildMapping(t reflect.Type) mapping {
	properties := map[string]mapping{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || name == "-" {
			continue
		}
		tag, kind := field.Tag.Get("es"), field.Type.Kind()
		switch {
		case tag == "raw":
			properties[name] = mapping{Type: "object", Enabled: new(false)}
		case tag == "bounded":
			properties[name] = mapping{Type: "keyword", IgnoreAbove: maxKeywordLength}
		case tag != "":
			properties[name] = mapping{Type: tag}
		case kind == reflect.Int || kind == reflect.Int64:
			properties[name] = mapping{Type: "long"}
		case kind == reflect.Bool:
			properties[name] = mapping{Type: "boolean"}
		default:
			properties[name] = mapping{Type: "keyword"}
		}
	}
	return mapping{Dynamic: "strict", Properties: properties}
}

// buildIndexDefinition returns the equivalent of the exporter's index templates.
// The mapping has the fields of all versions, except that sequence is absent before 8.2.
func (e *Exporter) buildIndexDefinition(valueType, version string) map[string]any {
	shardCount := 1
	if !e.SingleShard && (valueType == "PROCESS_INSTANCE" || valueType == "JOB" || valueType == "USER_TASK") {
		shardCount = 3
	}
	mappings := buildMapping(reflect.TypeFor[Record]())
	if predatesSequence(version) {
		delete(mappings.Properties, "sequence")
	}
	if e.Lenient {
		mappings.Dynamic = "false"
	} else if value, modelled := modelledValueTypes[valueType]; modelled {
		mappings.Properties["value"] = buildMapping(value)
	}
	return map[string]any{
		"settings": map[string]any{"index.number_of_shards": shardCount, "index.number_of_replicas": 0, "index.queries.cache.enabled": false},
		"aliases":  map[string]struct{}{e.AliasName(valueType): {}},
		"mappings": mappings,
	}
}
