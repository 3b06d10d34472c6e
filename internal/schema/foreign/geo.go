package foreign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// markGeo gives each column its entry in GeoParquet's metadata, less what is true only of this file's rows.
func markGeo(fields []arrow.Field, metadata arrow.Metadata) {
	doc := parse(entry(metadata, geoKey))
	for i, field := range fields {
		column := as[object](as[object](doc["columns"])[field.Name])
		if column == nil || !isGeoType(column, field.Type) {
			continue
		}
		delete(column, "bbox")
		delete(column, "geometry_types")
		delete(column, "covering")
		column["version"] = doc["version"]
		fields[i] = with(field, geoColumnKey, spell(column))
	}
}

func isGeoType(column object, t arrow.DataType) bool {
	return column["encoding"] != "WKB" || plainName(t) == "binary"
}

// geoColumnOf returns nil for a field that is no GeoParquet column.
func geoColumnOf(field arrow.Field) object {
	column := parse(entry(field.Metadata, geoColumnKey))
	if column != nil && isGeoType(column, field.Type) {
		return column
	}
	return nil
}

// fitGeo takes out the columns that the schema lacks, or that are replaced.
func fitGeo(doc object, schema *arrow.Schema, replaced []string) {
	columns := as[object](doc["columns"])
	if len(columns) == 0 {
		return
	}
	lost := func(name string) bool { return !schema.HasField(name) || slices.Contains(replaced, name) }
	var kept []string
	for name, entry := range columns {
		if lost(name) || !isGeoType(as[object](entry), fieldNamed(schema, name).Type) {
			delete(columns, name)
			continue
		}
		kept = append(kept, name)
		box := as[object](as[object](as[object](entry)["covering"])["bbox"])
		path := as[[]any](box["xmin"])
		if len(path) > 0 && lost(as[string](path[0])) {
			delete(as[object](entry), "covering")
		}
	}
	if len(kept) == 0 {
		clear(doc)
	} else if !slices.Contains(kept, as[string](doc["primary_column"])) {
		doc["primary_column"] = slices.Min(kept)
	}
}

// addGeo describes the marked columns that came by another name, or from another source.
func addGeo(schema *arrow.Schema) *arrow.Schema {
	if !anyHas(schema.Fields(), geoColumnKey) {
		return schema
	}
	doc, added := parse(entry(schema.Metadata(), geoKey)), false
	for _, field := range schema.Fields() {
		column := geoColumnOf(field)
		if column == nil || as[object](doc["columns"])[field.Name] != nil {
			continue
		}
		if as[object](doc["columns"]) == nil {
			doc = object{"version": column["version"], "primary_column": field.Name, "columns": object{}}
		}
		delete(column, "version")
		column["geometry_types"] = []any{}
		as[object](doc["columns"])[field.Name], added = column, true
	}
	if !added {
		return schema
	}
	return withEntry(schema, geoKey, spell(doc))
}

func dropExtents(doc object) {
	for _, entry := range as[object](doc["columns"]) {
		entry := as[object](entry)
		if entry != nil {
			delete(entry, "bbox")
			entry["geometry_types"] = []any{} // unknown
		}
	}
}

const (
	defaultCRS = "OGC:CRS84"
	unknownCRS = "an unknown coordinate system"
)

// algorithms names Parquet's ways to draw an edge on the globe, as GeoArrow does.
var algorithms = []string{"spherical", "vincenty", "thomas", "andoyer", "karney"}

// Algorithm returns Parquet's number for a way to draw an edge, or -1.
func Algorithm(name string) int { return slices.Index(algorithms, name) }

// geoMeaning says how to read a field's shapes, in the same words whether Parquet, GeoParquet or
// GeoArrow describes them. It is empty for any other field.
func geoMeaning(field arrow.Field) string {
	encoding, edges, epoch := "wkb", "", ""
	var crs any
	annotation, column := AnnotationOf(field), geoColumnOf(field)
	extension, parameters := extensionOf(field)
	switch {
	case annotation.Kind == Geometry || annotation.Kind == Geography:
		crs = cmp.Or(annotation.Projjson, annotation.CRS, defaultCRS)
		n := annotation.Algorithm
		if annotation.Kind == Geography && n >= 0 && n < len(algorithms) {
			edges = algorithms[n]
		} else if annotation.Kind == Geography {
			edges = fmt.Sprint("type ", n)
		}
	case column != nil:
		var given bool
		crs, given = column["crs"]
		if !given {
			crs = defaultCRS
		}
		encoding, edges = strings.ToLower(as[string](column["encoding"])), as[string](column["edges"])
	case strings.HasPrefix(extension, "geoarrow."):
		doc := parse(parameters)
		encoding, crs, edges = strings.TrimPrefix(extension, "geoarrow."), doc["crs"], as[string](doc["edges"])
	default:
		return ""
	}
	if column["epoch"] != nil {
		epoch = fmt.Sprint(" at epoch ", column["epoch"])
	}
	return fmt.Sprintf("%s shapes with %s edges in %s%s", encoding, cmp.Or(edges, "planar"), crsName(crs), epoch)
}

// crsName prefers an authority's code, since each release of PROJ spells a definition its own way.
func crsName(crs any) string {
	name, doc := as[string](crs), as[object](crs)
	if doc == nil {
		doc = parse(name)
	}
	id := as[object](doc["id"])
	ids := as[[]any](doc["ids"])
	if len(ids) > 0 {
		id = as[object](ids[0])
	}
	switch {
	case id != nil:
		name = fmt.Sprint(id["authority"], ":", id["code"])
	case doc != nil:
		delete(doc, "$schema")
		return spell(doc)
	}
	name = strings.ToUpper(name)
	switch name {
	case "", "SRID:0":
		return unknownCRS
	case "EPSG:4326": // differs only in the order of its axes, which these formats fix as x, y
		return defaultCRS
	}
	return name
}
