package osdu

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// The kinds of the sample records.
const (
	WellKind   = "osdu:wks:master-data--Well:1.2.0"
	FieldKind  = "osdu:wks:master-data--Field:1.1.0"
	SurveyKind = "osdu:wks:master-data--SeismicAcquisitionSurvey:1.3.0"
)

var (
	sampleTime = time.Date(2024, time.March, 9, 8, 40, 28, 0, time.UTC)
	operators  = []string{"Boreal%20Energy", "Doggerbank%20Petroleum", "Fulmar%20Resources", "Skerry%20Oil"}
	states     = []string{"Active", "Abandoned", "Suspended", "Planned"}
)

// GenerateWells returns n deterministic synthetic wells in the North Sea. Every 50th has no location, and every
// 20th has a string as TotalDepth.
func GenerateWells(n int) []Record { return generateSamples(WellKind, n, generateWellData) }

// GenerateFields returns n synthetic fields, whose rings are clockwise as in real data.
func GenerateFields(n int) []Record { return generateSamples(FieldKind, n, generateFieldData) }

// GenerateSurveys returns n synthetic 2D seismic surveys of a few lines each.
func GenerateSurveys(n int) []Record { return generateSamples(SurveyKind, n, generateSurveyData) }

// FormatLocatedData returns record data with a name and one SpatialLocation. Each member is a geometry such as
// {"type":"point","coordinates":[5.9,51.9]}.
func FormatLocatedData(name string, members ...string) string {
	return fmt.Sprintf(`{"FacilityName":%q,%s}`, name, formatLocation(members...))
}

func formatLocation(members ...string) string {
	return `"SpatialLocation.Wgs84Coordinates":{"type":"geometrycollection","geometries":[` + strings.Join(members, ",") + `]}`
}

func generateSamples(kind string, n int, generateData func(int) string) []Record {
	entity := strings.Split(kind, ":")[2]
	records := make([]Record, n)
	for i := range records {
		key := sha256.Sum256(fmt.Append(nil, entity, i))
		records[i] = Record{
			ID:           fmt.Sprintf("%s:%s:%x", Partition, entity, key[:16]),
			Kind:         kind,
			Version:      sampleTime.UnixMicro() + int64(i),
			Created:      sampleTime,
			generateData: generateData,
			sampleNumber: i,
		}
	}
	return records
}

// newSampleOrigin returns a sample's random number generator and a point in the North Sea.
func newSampleOrigin(stream uint64, number int) (random *rand.Rand, lon, lat float64) {
	random = rand.New(rand.NewPCG(stream, uint64(number)))
	return random, 0.5 + 4*random.Float64(), 54 + 7*random.Float64()
}

func generateWellData(number int) string {
	random, lon, lat := newSampleOrigin(1, number)
	depth := fmt.Sprintf("%.1f", 800+4000*random.Float64())
	if number%20 == 19 {
		depth = `"unknown"`
	}
	locationMember := ""
	if number%50 != 49 {
		locationMember = "," + formatLocation(fmt.Sprintf(`{"type":"point","coordinates":[%.7f,%.7f]}`, lon, lat))
	}
	return fmt.Sprintf(`{"FacilityName":"%d/%d-%d","TotalDepth":%s,"SpudDate":"%d-%02d-%02dT00:00:00+0000",`+
		`"CurrentOperatorID":"opendes:master-data--Organisation:%s:",`+
		`"FacilityStateTypeID":"opendes:reference-data--FacilityStateType:%s:","Source":null,`+
		`"NameAliases":[{"AliasName":"%d","AliasNameTypeID":"opendes:reference-data--AliasNameType:UniqueIdentifier:"}]%s}`,
		1+random.IntN(36), 1+random.IntN(12), number+1, depth, 1970+random.IntN(54), 1+random.IntN(12), 1+random.IntN(28),
		operators[random.IntN(len(operators))], states[random.IntN(len(states))], 100_000_000+number, locationMember)
}

func generateFieldData(number int) string {
	const corners = 12
	random, lon, lat := newSampleOrigin(2, number)
	ring := make([]string, corners, corners+1)
	for i := range ring {
		radius, angle := 0.04+0.05*random.Float64(), -2*math.Pi*float64(i)/corners
		ring[i] = fmt.Sprintf("[%.6f,%.6f]", lon+2*radius*math.Cos(angle), lat+radius*math.Sin(angle))
	}
	return fmt.Sprintf(`{"FieldName":"Field %d","DiscoveryYear":%d,"IsProducing":%t,%s}`,
		number+1, 1965+random.IntN(55), number%3 != 0,
		formatLocation(`{"type":"polygon","coordinates":[[`+strings.Join(append(ring, ring[0]), ",")+`]]}`))
}

func generateSurveyData(number int) string {
	random, lon, lat := newSampleOrigin(3, number)
	lines := make([]string, 2+random.IntN(4))
	for i := range lines {
		start := lat + 0.03*float64(i)
		lines[i] = fmt.Sprintf(`{"type":"linestring","coordinates":[[%.6f,%.6f],[%.6f,%.6f]]}`, lon, start, lon+0.5, start+0.1)
	}
	return fmt.Sprintf(`{"ProjectName":"NS%02d-%d","LineCount":%d,%s}`, random.IntN(100), number+1, len(lines), formatLocation(lines...))
}
