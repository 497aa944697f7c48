package projection

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
)

const (
	// maxDecimalDigits is above the 20 digits of a 64-bit integer and the 34 of FEEL's numbers.
	maxDecimalDigits = 64
	// exponentBias maps each exponent, including all of float64, to three digits.
	exponentBias = 500
	// maxPaddingZeros is the number of zeros up to which a number's text has no exponent.
	maxPaddingZeros = 24
)

// decimal is the exact number ±0.digits × 10^exponent. Its digits neither start nor end with 0, so zero has none.
type decimal struct {
	isNegative bool
	exponent   int
	digitCount int
	digits     [maxDecimalDigits]byte
}

// parseDecimal returns false unless text is a JSON number within the range and precision of a decimal.
func parseDecimal(text jsontext.Value) (number decimal, ok bool) {
	if len(text) == 0 || text[0] != '-' && (text[0] < '0' || text[0] > '9') || text[len(text)-1] < '0' || !text.IsValid() {
		return number, false
	}
	mantissa, isNegative := bytes.CutPrefix(text, []byte("-"))
	var exponent int64
	if i := bytes.IndexAny(mantissa, "eE"); i >= 0 {
		exponent, _ = strconv.ParseInt(string(mantissa[i+1:]), 10, 31) // On overflow, it is out of range below.
		mantissa = mantissa[:i]
	}
	integer, _, _ := bytes.Cut(mantissa, []byte("."))
	number.isNegative, number.exponent = isNegative, int(exponent)+len(integer)
	for _, digit := range bytes.TrimRight(mantissa, "0.") {
		switch {
		case digit == '.':
		case digit == '0' && number.digitCount == 0:
			number.exponent--
		case number.digitCount == maxDecimalDigits:
			return decimal{}, false
		default:
			number.digits[number.digitCount] = digit
			number.digitCount++
		}
	}
	if number.digitCount == 0 {
		return decimal{}, true
	}
	if number.exponent < -exponentBias || number.exponent >= exponentBias {
		return decimal{}, false
	}
	return number, true
}

// appendSortable appends an encoding whose byte order is the numeric order, even if a space follows it.
func (d decimal) appendSortable(text []byte) []byte {
	if d.digitCount == 0 {
		return append(text, '1')
	}
	start, exponent := len(text), d.exponent+exponentBias
	text = append(text, '2', '0'+byte(exponent/100), '0'+byte(exponent/10%10), '0'+byte(exponent%10))
	text = append(text, d.digits[:d.digitCount]...)
	if !d.isNegative {
		return text
	}
	text[start] = '0'
	for i := start + 1; i < len(text); i++ {
		text[i] = '0' + '9' - text[i]
	}
	return append(text, '~') // -0.1 sorts after -0.12.
}

// appendText appends the same JSON number for all equal numbers.
func (d decimal) appendText(text []byte) []byte {
	const zeros = "000000000000000000000000"
	digits := d.digits[:d.digitCount]
	if d.isNegative {
		text = append(text, '-')
	}
	switch {
	case len(digits) == 0:
		return append(text, '0')
	case d.exponent < -maxPaddingZeros || d.exponent > len(digits)+maxPaddingZeros:
		return strconv.AppendInt(append(append(text, digits...), 'e'), int64(d.exponent-len(digits)), 10)
	case d.exponent <= 0:
		return append(append(append(text, "0."...), zeros[:-d.exponent]...), digits...)
	case d.exponent >= len(digits):
		return append(append(text, digits...), zeros[:d.exponent-len(digits)]...)
	}
	return append(append(append(text, digits[:d.exponent]...), '.'), digits[d.exponent:]...)
}
