package thinclient

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf16"
)

// TypeCode is the first byte of an encoded value.
type TypeCode byte

// The types that a Value can have.
const (
	TypeLong   TypeCode = 4
	TypeDouble TypeCode = 6
	TypeString TypeCode = 9

	typeWrappedObject TypeCode = 27
	typeNull          TypeCode = 101
	typeObject        TypeCode = 103
)

// Value is a field of an object. The zero value is null.
type Value struct {
	typeCode TypeCode
	bits     uint64
	text     string
}

// NewLong returns a BIGINT value.
func NewLong(number int64) Value { return Value{typeCode: TypeLong, bits: uint64(number)} }

// NewDouble returns a DOUBLE value.
func NewDouble(number float64) Value {
	return Value{typeCode: TypeDouble, bits: math.Float64bits(number)}
}

// NewString returns a VARCHAR value.
func NewString(text string) Value { return Value{typeCode: TypeString, text: text} }

// computeHash is Java's String.hashCode, from which Ignite derives the IDs of caches, types and fields.
func computeHash(text string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

// encoder appends little-endian data to a message.
type encoder []byte

func (e *encoder) writeByte(value byte)   { *e = append(*e, value) }
func (e *encoder) writeInt16(value int16) { *e = binary.LittleEndian.AppendUint16(*e, uint16(value)) }
func (e *encoder) writeInt32(value int32) { *e = binary.LittleEndian.AppendUint32(*e, uint32(value)) }
func (e *encoder) writeInt64(value int64) { *e = binary.LittleEndian.AppendUint64(*e, uint64(value)) }
func (e *encoder) writeLength(length int) { e.writeInt32(int32(length)) }

func (e *encoder) writeString(text string) {
	e.writeByte(byte(TypeString))
	e.writeLength(len(text))
	*e = append(*e, text...)
}

func (e *encoder) writeStrings(texts []string) {
	e.writeLength(len(texts))
	for _, text := range texts {
		e.writeString(text)
	}
}

func (e *encoder) writeValue(value Value) {
	switch value.typeCode {
	case TypeString:
		e.writeString(value.text)
	case TypeLong, TypeDouble:
		e.writeByte(byte(value.typeCode))
		e.writeInt64(int64(value.bits))
	default:
		e.writeByte(byte(typeNull))
	}
}

var errMalformed = errors.New("the response does not follow the thin client protocol of Ignite 2")

// decoder consumes a message. After the first error, which it stores in err, every method returns a zero value.
type decoder struct {
	remaining []byte
	err       error
}

func (d *decoder) recordError(format string, arguments ...any) {
	if d.err == nil {
		d.remaining, d.err = nil, fmt.Errorf("%w: %s", errMalformed, fmt.Sprintf(format, arguments...))
	}
}

func (d *decoder) readBytes(length int) (data []byte) {
	if length > len(d.remaining) {
		d.recordError("%d bytes remain, expected %d", len(d.remaining), length)
		return nil
	}
	data, d.remaining = d.remaining[:length], d.remaining[length:]
	return data
}

func (d *decoder) readUnsigned(byteCount int) uint64 {
	var padded [8]byte
	copy(padded[:], d.readBytes(byteCount))
	return binary.LittleEndian.Uint64(padded[:])
}

func (d *decoder) readByte() byte   { return byte(d.readUnsigned(1)) }
func (d *decoder) readInt32() int32 { return int32(d.readUnsigned(4)) }
func (d *decoder) readInt64() int64 { return int64(d.readUnsigned(8)) }

// readLength reads the number of the following items, each of which occupies at least one byte.
func (d *decoder) readLength() int {
	length := int(d.readInt32())
	if length < 0 || length > len(d.remaining) {
		d.recordError("the length %d is outside the %d remaining bytes", length, len(d.remaining))
		return 0
	}
	return length
}

// readString returns "" for null.
func (d *decoder) readString() string {
	switch typeCode := TypeCode(d.readByte()); typeCode {
	case TypeString:
		return string(d.readBytes(d.readLength()))
	case typeNull:
	default:
		d.recordError("a value has the type code %d, expected a string", typeCode)
	}
	return ""
}

// readObject reads an object, which the server wraps in a byte array that is followed by the object's offset.
func (d *decoder) readObject() Object {
	if typeCode := TypeCode(d.readByte()); typeCode != typeWrappedObject {
		d.recordError("a value has the type code %d, expected an object", typeCode)
	}
	data, offset := d.readBytes(d.readLength()), int(d.readInt32())
	if offset < 0 || offset > len(data) {
		d.recordError("the offset %d is outside an object of %d bytes", offset, len(data))
		return nil
	}
	return data[offset:]
}
