package gateway

import "google.golang.org/protobuf/encoding/protowire"

// Message is an encoded Protocol Buffers message. As in proto3, a zero value is omitted, and an absent field reads as zero.
type Message []byte

// AppendInt appends a field of type int32 or int64.
func (m Message) AppendInt(field protowire.Number, value int64) Message {
	if value == 0 {
		return m
	}
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value)) //nolint:gosec // A negative value is encoded in two's complement.
}

// AppendBool appends a field of type bool.
func (m Message) AppendBool(field protowire.Number, value bool) Message {
	if !value {
		return m
	}
	return m.AppendInt(field, 1)
}

// AppendString appends a field of type string.
func (m Message) AppendString(field protowire.Number, value string) Message {
	if value == "" {
		return m
	}
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// GetInt reads a field of type int32, int64 or bool.
func (m Message) GetInt(field protowire.Number) int64 {
	value, _ := protowire.ConsumeVarint(m.findValue(field, protowire.VarintType))
	return int64(value) //nolint:gosec // A negative value is encoded in two's complement.
}

// GetInt32 reads a field of type int32.
func (m Message) GetInt32(field protowire.Number) int32 {
	return int32(m.GetInt(field)) //nolint:gosec // Protocol Buffers specifies the truncation.
}

// GetString reads a field of type string.
func (m Message) GetString(field protowire.Number) string {
	value, _ := protowire.ConsumeString(m.findValue(field, protowire.BytesType))
	return value
}

// ListMessages reads a repeated field of a message type.
func (m Message) ListMessages(field protowire.Number) (messages []Message) {
	m.visitValues(field, protowire.BytesType, func(value []byte) {
		content, _ := protowire.ConsumeBytes(value)
		messages = append(messages, content)
	})
	return messages
}

// IsValid reports whether every field of m is well-formed. It does not check nested messages.
func (m Message) IsValid() bool { return m.visitValues(0, protowire.VarintType, func([]byte) {}) }

// findValue returns the encoded value of the last occurrence of field before any malformed data, or nil.
func (m Message) findValue(field protowire.Number, wireType protowire.Type) (last []byte) {
	m.visitValues(field, wireType, func(value []byte) { last = value })
	return last
}

// visitValues calls visit with the encoded value of each occurrence of field. It returns false at malformed data.
func (m Message) visitValues(field protowire.Number, wireType protowire.Type, visit func(value []byte)) (isValid bool) {
	for len(m) > 0 {
		number, actualType, length := protowire.ConsumeField(m)
		if length < 0 {
			return false
		}
		if number == field && actualType == wireType {
			_, _, tagLength := protowire.ConsumeTag(m)
			visit(m[tagLength:length])
		}
		m = m[length:]
	}
	return true
}
