package csv

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/cell"
)

// sized is a Format with other sizes, so that small inputs have many row groups and blocks.
type sized struct {
	Format
	sizes
}

func (s sized) OpenAll(ctx context.Context, srcs []format.Source, opts format.OpenOptions) ([]format.File, error) {
	return s.openAll(ctx, srcs, opts, s.sizes)
}

const sites = "site:text m3:float64 | Köln 1.5 | Oslo 2.25"

var readCases = []struct {
	name, text string
	format     Format
	schema     string
	want       string // as formattest.Result spells it; words of the error after "!"
	notice     string // words of the notices; none are allowed if this is empty
}{
	{name: "plain", text: "site,m3\nKöln,1.5\nOslo,2.25\n", want: sites},
	{name: "no last line end", text: "site,m3\r\nKöln,1.5\nOslo,2.25", want: sites},
	{name: "carriage returns", text: "site,m3\rKöln,1.5\rOslo,2.25\r", want: sites},
	{name: "semicolons", text: "\uFEFFsite;m3\r\nKöln;1,5\r\nOslo;2,25\r\n", want: sites},
	{name: "bars", text: "site|m3\nKöln|1.5\nOslo|2.25\n", want: sites},
	{name: "sep line", text: "sep=:\nsite:m3\nKöln:1.5\nOslo:2.25\n", want: sites},
	{name: "all quoted", text: "\"site\",\"m3\"\n\"Köln\",\"1,5\"\n\"Oslo\",\"2,25\"\n", want: sites},
	{name: "single quotes", text: "'site','m3'\n'Köln',1.5\n'Oslo',2.25\n", want: sites},
	{name: "padded", text: " site , m3\n \"Köln\" , 1.5\nOslo ,2.25 \n", want: sites, notice: "KeepSpaces"},
	{name: "kept spaces", text: "a,b\n x ,1\n", format: Format{KeepSpaces: true}, want: `a:text b:int64 | " x " 1`},
	{name: "delimiter after each line", text: "site,m3,\nKöln,1.5,\nOslo,2.25,\n", want: sites},
	{name: "delimiter after each row", text: "site,m3\nKöln,1.5,\nOslo,2.25,\n", want: sites},
	{name: "delimiter after the header", text: "site,m3,\nKöln,1.5\nOslo,2.25\n", want: sites},
	{name: "titles", text: "Readings, March\nby Ada\n\nsite;m3\nKöln;1.5\n\nOslo;2.25\n;\n", want: sites, notice: "3 lines,2 empty rows"},
	{name: "wide titles", text: "Readings,\n,\nExported:,2031-03-01\nsite,m3\nKöln,1.5\nOslo,2.25\n", want: sites, notice: "3 lines"},
	{name: "a title above text", text: "Sites,,\n,,\na,b,c\nx,y,z\n", want: "a:text b:text c:text | x y z", notice: "2 lines"},
	{name: "a title or a sparse row", text: "Sites,,\na,b,c\nx,y,z\n", want: "!line 1,SkipLines = 1"},
	{name: "a title or one column", text: "agent\nFox (X11; Linux)\nFox (Win; x64)\n", want: "!SkipLines = 1,Delimiter"},
	{name: "a title or a header of short rows", text: "a,b,c\nx,none\ny,1\nz,2\n", want: "!SkipLines = 1"},
	{name: "a title above data", text: "Readings\n\n1,2\n3,4\n", want: "!SkipLines = 2"},
	{name: "a title above a header with gaps", text: "Readings\n\n,,sum\n1,2,3\n", want: "column1:int64 column2:int64 sum:int64 | 1 2 3", notice: "2 lines"},
	{name: "a table above a wider one", text: "a,b\n1,2\n\nx,y,z\n1,2,3\n4,5,6\n", want: "!SkipLines = 3"},
	{name: "a table below another", text: "a,b\n1,2\n3,4\n,\nMore,\nx,y\n5,6\n", want: "!line 5,SkipLines,SkipFooter"},
	{name: "a note below the table", text: "a,b\nx,2\n,\nSource: Ada,\n", want: "!line 4,SkipFooter"},
	{name: "a sparse row after a blank line", text: "a,b\nx,2\n\ny,\nz,3\n", want: "a:text b:int64 | x 2 | y null | z 3", notice: "1 empty row"},
	{name: "a repeated header", text: "site,m3\r\nKöln,1.5\r\n\uFEFFsite,m3\r\nOslo,2.25\r\nsite,m3\r\n", want: sites, notice: "2 repeats"},
	{name: "a repeated first row", text: "a,b\nx,y\na,b\n", want: "!line 3,HeaderPresent"},
	{name: "a repeated first row, told", text: "a,b\na,b\n", format: Format{Header: HeaderPresent}, want: "a:text b:text | a b"},
	{name: "group names", text: "Where,,Water,\na,b,c,d\nx,y,1,2\n", want: "a:text b:text c:int64 d:int64 | x y 1 2", notice: "1 line"},
	{name: "remarks", text: "# one's\n# two, three\nsite,m3\nKöln,1.5\n# \"more\nOslo,2.25\n#end\n", want: sites},
	{name: "a remark or a row", text: "# one\na,b\n1,2\n#3,4\n", want: "!line 4,Comment"},
	{name: "a remark or a header", text: "# a,b\nx,y\n", want: "!line 1,Comment"},
	{name: "a remark below", text: "a,b\n1,2\n# end\n", want: "!line 3,Comment"},
	{name: "colours are no remarks", text: "#f00,1\n#0f0,2\nblue,3\n", want: "column1:text column2:int64 | #f00 1 | #0f0 2 | blue 3", notice: "HeaderPresent"},
	{name: "header like a remark", text: "# a,b\n1,2\n", want: "# a:int64 b:int64 | 1 2"},
	{name: "title above one column", text: "Readings\n\nm3\n1\n2\n", want: "!SkipLines = 2"},
	{name: "sparse rows are no titles", text: "x,,\ny,z,w\n", format: Format{Header: HeaderAbsent}, want: "column1:text column2:text column3:text | x null null | y z w"},
	{name: "skipped lines", text: "a,b\n1,2\nsite,m3\nKöln,1.5\nOslo,2.25\nTotal,3.75\n\n", format: Format{SkipLines: 2, SkipFooter: 1}, want: sites},
	{name: "no titles", text: "x\na,b\n1,2\n", format: Format{SkipLines: -1}, want: "!line 2"},
	{name: "totals", text: "id;n;x\n1;1;0,15\n2;2;0,16\n;;\nTotal:;3;0,3\n;;\n", want: "id:int64 n:int64 x:float64 | 1 1 0.15 | 2 2 0.16", notice: "totals"},
	{name: "totals that do not add up", text: "a,n\nx,1.5\ny,2.5\nTotal,0\n", want: "!line 4,SkipFooter = 1,SkipFooter = -1"},
	{name: "totals as data", text: "a,n\nx,1\nTotal,1\n", format: Format{SkipFooter: -1}, want: "a:text n:int64 | x 1 | Total 1"},
	{name: "totals of sales", text: "a,n\nx,1\ny,2\nTotal sales,3\n", want: "!line 4,SkipFooter = 1"},
	{name: "a name that adds up", text: "a,n\nShell,10\nBP,20\nTotal Energies,30\n", want: "!line 4,SkipFooter = -1"},
	{name: "totals of a land", text: "a,n\nx,1\ny,2\nUK total,3\n", want: "!line 4,SkipFooter = 1"},
	{name: "totals of all", text: "a,n\nx,1\ny,2\nAll,3\n", want: "!line 4,SkipFooter = 1"},
	{name: "a group named All", text: "a,n\nx,1\ny,2\nAll,4\n", want: "a:text n:int64 | x 1 | y 2 | All 4"},
	{name: "margins", text: "k,p,All\nx,1,1\ny,3,3\nAll,4,4\n", want: "k:text p:int64 All:int64 | x 1 1 | y 3 3", notice: "totals"},
	{name: "margins of means", text: "k,p,All\nx,1,1\ny,3,3\nAll,2,2\n", want: "!line 4,SkipFooter = 1"},
	{name: "a subtotal", text: "a,n\nx,1\ny,2\nSubtotal,3\n", want: "a:text n:int64 | x 1 | y 2", notice: "totals"},
	{name: "totals of money", text: "a,n\nx,$10.00\ny,-$4.00\nTotal,$6.00\n", want: "a:text n:text | x $10.00 | y -$4.00", notice: "totals"},
	{name: "rounded totals above notes", text: "a,n\nx,1\ny,2\nTotal,4\nAverage,2\n" + strings.Repeat("Source: Ada,\n", 6), want: "!line 4,SkipFooter = 8"},
	{name: "totals above a row without a label", text: "a,n\nx,1\ny,2\nTotal,3\n,9\n", want: "!line 4,SkipFooter = 2"},
	{name: "a name like totals", text: "a,n\nx,1\ny,2\nTotal Recall,4.5\n", want: `a:text n:float64 | x 1 | y 2 | "Total Recall" 4.5`},
	{name: "totals without a label", text: "a,n\nx,1\ny,2\nz,4\n,7\n", want: "!line 5,SkipFooter"},
	{name: "a last row without a label", text: "a,n\nx,1\ny,2\n,3\n", want: "a:text n:int64 | x 1 | y 2 | null 3"},
	{name: "totals above a note", text: "a,n\nx,1\ny,2\nTotal,3\nMean,1.5\n\nBy Ada\n", want: "!line 4,SkipFooter = 3"},
	{name: "a group named Total", text: "a,n\nx,1\ny,2\nTotal,5\nz,1\n", want: "a:text n:int64 | x 1 | y 2 | Total 5 | z 1"},
	{name: "totals after a key", text: "k,a,n\n7,x,1\n7,y,2\n7,Total,3\n", want: "k:int64 a:text n:int64 | 7 x 1 | 7 y 2", notice: "totals"},
	{name: "a header like a remark, with quotes", text: "#,\"a,b\"\n1,x\n", want: "#:int64 a,b:text | 1 x"},
	{name: "padded remarks", text: "# one,\na,b\n# two,\nx,y\n", want: "a:text b:text | x y"},
	{name: "totals inside quotes", text: "a,b\nx,\"y\nTotal,1\"\n", want: `a:text b:text | x "y\nTotal,1"`},
	{name: "units", text: "site,m3\n,[m³]\nKöln,1.5\nOslo,2.25\n", want: "!line 2,SkipRows,AllText"},
	{name: "units, skipped", text: "site,m3\n\n,\"cubic\nmetres\"\nKöln,1.5\nOslo,2.25\n", format: Format{SkipRows: 1}, want: sites},
	{name: "units with digits", text: "a,b\nm3,1/s\n1,2\n3,4\n", want: "!line 2,SkipRows"},
	{name: "a house is no unit", text: "a,n\nx,12a\ny,3\nz,7\n", want: "a:text n:text | x 12a | y 3 | z 7", notice: "12a"},
	{name: "a bound is no unit", text: "a,n\nx,<0.5\ny,1.2\nz,3\n", want: "a:text n:text | x <0.5 | y 1.2 | z 3", notice: "<0.5"},
	{name: "units as text", text: "a\nF\n1\n", format: Format{AllText: true}, want: "a:text | F | 1"},
	{name: "a word beside a number", text: "a,b\n1,none\n2,3\n", want: "a:int64 b:text | 1 none | 2 3", notice: "Nulls"},
	{name: "more rows skipped than there are", text: "a,b\n1,2\n\n", format: Format{SkipRows: 3}, want: "a:text b:text"},
	{name: "comments", text: "#a,b\nsite,m3\nKöln,1.5\n#\"x\nOslo,2.25\n", format: Format{Comment: '#'}, want: sites},
	{name: "windows-1252", text: "site,m3\nK\xF6ln,1.5\nOslo,2.25\n", want: "!line 2,Encoding,windows-1252"},
	{name: "windows-1252 header", text: "m\xB3\n1\n", want: "!line 1,Encoding,windows-1252"},
	{name: "mixed encodings", text: "a\nKöln\nK\xF6ln\n", want: "!line 3,Encoding"},
	{name: "not western", text: "a\n\xCC\xEE\xF1\xEA\xE2\xE0\n", want: "!line 2,Encoding"},
	{name: "named encoding", text: "a\n\xCC\xEE\xF1\xEA\xE2\xE0\n", format: Format{Encoding: "cp1251"}, want: "a:text | Москва"},
	{name: "utf-16", text: "\xFF\xFEa\x00\t\x00b\x00\n\x00\xF6\x00\t\x001\x00", want: "a:text b:int64 | ö 1"},
	{name: "utf-16 unmarked", text: "\x00a\x00,\x00b\x00\n\x00\xF6\x00,\x001", want: "!Encoding,utf-16le"},
	{name: "utf-16 by name", text: "\x00a\x00,\x00b\x00\n\x00\xF6\x00,\x001", format: Format{Encoding: "utf-16be"}, want: "a:text b:int64 | ö 1"},
	{name: "utf-16 with half a pair", text: "\xFF\xFEa\x00\n\x00\x00\xD8\n\x00", want: "!line 2,Encoding"},
	{name: "utf-16 with its own U+FFFD", text: "\xFF\xFEa\x00\n\x00\xFD\xFF", want: "a:text | \uFFFD"},
	{name: "bytes that the encoding lacks", text: "a\nx\n\x81\n", format: Format{Encoding: "windows-1252"}, want: "!line 3,Encoding"},
	{name: "workbook", text: "PK\x03\x04....", want: "!Excel"},
	{name: "json", text: `{"a":1,"b":2}`, want: "!json.Format{}"},
	{name: "empty", text: "", want: "", notice: "no table"},
	{name: "header only", text: "a,b", want: "a:text b:text"},
	{name: "names", text: "a,a,,a_2,a\n1,2,3,4,5\n", want: "a:int64 a_3:int64 column3:int64 a_2:int64 a_4:int64 | 1 2 3 4 5"},
	{name: "index without a name", text: ",a\n0,x\n1,y\n", want: "column1:int64 a:text | 0 x | 1 y"},
	{name: "no header", text: "1,x\n2,y\n", want: "column1:int64 column2:text | 1 x | 2 y", notice: "HeaderPresent"},
	{name: "no header, named by a schema", text: "a,b\n", format: Format{Header: HeaderAbsent}, schema: "x:text,y:text", want: "x:text y:text | a b"},
	{name: "years for names", text: "land,2030,2031\nNO,5,6\n", want: "land:text 2030:int64 2031:int64 | NO 5 6"},
	{name: "a year or a name", text: "Ann,1985\nBob,12\n", want: "!line 1,HeaderPresent,HeaderAbsent"},
	{name: "a year above fractions", text: "land,2031\n" + strings.Repeat("NO,0.5\n", 10), want: "land:text 2031:float64" + strings.Repeat(" | NO 0.5", 10)},
	{name: "equal rows", text: "1,x\n1,x\n", want: "column1:int64 column2:text | 1 x | 1 x", notice: "HeaderPresent"},
	{name: "a header of two rows", text: "id,Films,,,,\n,a,b,c,d,e\n1,2,3,4,5,6\n", want: "!SkipLines = 1"},
	{name: "positions or data", text: "0,1,2\n5,3,8\n", want: "!HeaderPresent"},
	{name: "no header, with answers", text: "1,Y\n2,Y\n3,N\n", want: "column1:int64 column2:bool | 1 true | 2 true | 3 false", notice: "HeaderPresent"},
	{name: "no header, with a stray word", text: "1,none\n2,3\n4,5\n", want: "!HeaderAbsent"},
	{name: "no header, with a mixed column", text: "1,x\n2,y\nB,z\n", want: "column1:text column2:text | 1 x | 2 y | B z", notice: "HeaderPresent"},
	{name: "no header, with a null", text: "ann,\nbo,3\n", want: "!HeaderAbsent"},
	{name: "no header, with a value that recurs", text: "ann,oslo\nbo,oslo\n", want: "!HeaderAbsent"},
	{name: "no header, with addresses", text: "ann,a@example.com\nbo,b@example.com\n", want: "!HeaderAbsent"},
	{name: "no header, with a schema", text: "ann,\nbo,3\n", schema: "name:string,n:int8", want: "name:text n:int8 | ann null | bo 3"},
	{name: "a header that a schema lacks", text: "ann,oslo\nbo,rome\n", schema: "name:string,city:string", want: "!HeaderAbsent"},
	{name: "a header that a schema has", text: "name,value\nname,Ann\n", schema: "name:string,value:string", want: "name:text value:text | name Ann"},
	{name: "row names", text: "x,y\nMon,11,204\nTue,12,305\n", want: "column1:text x:int64 y:int64 | Mon 11 204 | Tue 12 305", notice: "column1"},
	{name: "quoted row names", text: "\"x\",\"y\"\n\"1\",\"a\",5\n\"2\",\"b\",6\n", want: "column1:int64 x:text y:int64 | 1 a 5 | 2 b 6", notice: "column1"},
	{name: "row names or decimal commas", text: "name,amount\nann,1,5\nbo,2,25\n", want: "!line 2,header"},
	{name: "two delimiters", text: "a;b,c\nx;y,z\n", want: "!Delimiter"},
	{name: "two delimiters, and numbers", text: "a;b,c\n1;2,5\n", want: "a:int64 b,c:float64 | 1 2.5"},
	{name: "one column", text: "name\nAda; B\nBob\nCy\n\nDi\n\n\n", want: `name:text | "Ada; B" | Bob | Cy | null | Di`, notice: "2 empty rows"},
	{name: "one column, with returns twice", text: "n\r\r\n1\r\r\n2\r\r\n", want: "n:int64 | 1 | 2"},
	{name: "one column, with returns", text: "n\r1\r\r2\r\r3\r\r4\r", want: "n:int64 | 1 | null | 2 | null | 3 | null | 4"},
	{name: "one column, whose first value recurs", text: "happy\nsad\nhappy\n", want: "!HeaderAbsent"},
	{name: "one column, with its header repeated", text: "n\n1\n2\nn\n3\n", want: "n:int64 | 1 | 2 | 3", notice: "1 repeat"},
	{name: "one line of codes", text: "2.2.2;1.2.20\n", want: "!HeaderAbsent"},
	{name: "a quoted first row", text: "\"1\",\"x\"\n2,x\n", want: "!HeaderAbsent"},
	{name: "one column, kept", text: "n\n1\n\n2\n", format: Format{KeepEmptyRows: true}, want: "n:int64 | 1 | null | 2"},
	{name: "one column, decimal commas", text: "m3\n1,5\n2\n2,25\n", want: "m3:float64 | 1.5 | 2 | 2.25"},
	{name: "decimal commas or two columns", text: "m3\n1,5\n2,25\n", want: "!Delimiter"},
	{name: "long row", text: "a,b\n\"1\n\",2\n3,4\n5,6,7\n", want: "!line 5,3 fields"},
	{name: "short row", text: "a,b\n1,2\n3\n", want: "!line 3,PadRows"},
	{name: "all rows long", text: "a,b\n1,2,3\n4,5,6\n", want: "!line 2"},
	{name: "all rows short", text: "a,b,c\n1,2\n4,5\n", want: "!line 2"},
	{name: "padded rows", text: "a,b\n1,2\n3\n", format: Format{PadRows: true}, want: "a:int64 b:int64 | 1 2 | 3 null"},
	{name: "quotes", text: "a,n\n\"x\ny, \"\"z\"\"\",1\n\"\",\"\"\n,3\n5\" nail,4\n", want: `a:text n:int64 | "x\ny, \"z\"" 1 | "" null | null 3 | "5\" nail" 4`},
	{name: "open quote", text: "a,b\n1,2\n\"3,4\n5,6\n", want: "!line 3,never closed"},
	{name: "text after a quote", text: "a,b\n1,2\n\"3\"x,4\n", want: "!line 3,NoQuote"},
	{name: "backslashes", text: "a,b\n\"x\\\"y\\\\\",1\n", want: `a:text b:int64 | "x\"y\\" 1`},
	{name: "tsv without quoting", text: "a\tb\n\"Hi\" she said\t1\n", want: `a:text b:int64 | "\"Hi\" she said" 1`},
	{name: "tsv whose quotes hide rows", text: "a\tb\n1\t\"x\n2\ty\"\n", want: "!line 2,NoQuote"},
	{name: "damaged tsv with quoting", text: "\"a\"\tb\n\"x\"\t1\n\"y\t2\n", want: "!line 3,never closed"},
	{name: "NA", text: "land,n\nNA,1\nNO,NA\n", want: "land:text n:int64 | NA 1 | NO null"},
	{name: "given nulls", text: "a,n\nNA,-99\n\"NA\",1\n", format: Format{Nulls: []string{"NA", "-99"}}, want: "a:text n:int64 | null null | NA 1"},
	{name: "all text", text: "a\n1\n", format: Format{AllText: true}, want: "a:text | 1"},
	{name: "thousands", text: "a,b\n\"1,234\",\"1,234.5\"\n12,7\n", want: "a:int64 b:float64 | 1234 1234.5 | 12 7"},
	{name: "thousands or a decimal comma", text: "a,b\n\"1,234\",1\n", want: "a:text b:int64 | 1,234 1", notice: "Decimal"},
	{name: "a decimal beside lists", text: "a,b\n1.234,\"1,2\"\n", want: "a:text b:float64 | 1.234 1.2", notice: "Decimal"},
	{name: "lists beside a decimal", text: "a,b\n\"1,2\",1.5\n", want: "a:text b:float64 | 1,2 1.5", notice: "Options.Types"},
	{name: "utf-8 under another name", text: "a\nKöln\n", format: Format{Encoding: "windows-1252"}, want: "a:text | Köln"},
	{name: "utf-8 only at first", text: "a\nö\n\xF6\n", format: Format{Encoding: "windows-1252"}, want: "a:text | Ã¶ | ö"},
	{name: "short years", text: "a\n13/1/62\n", want: "a:text | 13/1/62", notice: "FirstYear"},
	{name: "short years, told", text: "a\n13/1/50\n1-Mar-49\n29/2/00\n", format: Format{FirstYear: 1950}, want: "a:date | 1950-01-13 | 2049-03-01 | 2000-02-29"},
	{name: "short years in a given date", text: "a\n13/1/62\n", schema: "a:date", want: "!FirstYear"},
	{name: "bad first year", text: "a\n", format: Format{FirstYear: 50}, want: "!from 1000"},
	{name: "thousands by another column", text: "a;b\n1.234;0,5\n", want: "a:int64 b:float64 | 1234 0.5"},
	{name: "thousands or decimals", text: "a;b\n1.234;1\n", want: "a:text b:int64 | 1.234 1", notice: "Decimal"},
	{name: "given decimal mark", text: "a;b\n1.234;1\n", format: Format{Decimal: '.'}, want: "a:float64 b:int64 | 1.234 1"},
	{name: "day or month", text: "a\n03/04/2031\n", want: "a:text | 03/04/2031", notice: "DateOrder"},
	{name: "given order", text: "a\n03/04/2031\n", format: Format{DateOrder: MonthFirst}, want: "a:date | 2031-03-04"},
	{name: "order by another column", text: "a,b\n03/04/2031,13/04/2031\n", want: "a:date b:date | 2031-04-03 2031-04-13"},
	{name: "given types", text: "a,b,c,d\n007,1.50,2031-03-04 05:00,1\n", schema: "a:int8,b:decimal(5,2),c:timestamp[ms, tz=Europe/Oslo],d:bool",
		want: "a:int8 b:decimal(5,2) c:timestamp[ms, tz=Europe/Oslo] d:bool | 7 1.50 2031-03-04T05:00:00+01:00 true"},
	{name: "given type too small", text: "a\n1\n128\n", schema: "a:int8", want: `!line 3,column "a","128"`},
	{name: "given date in doubt", text: "a\n03/04/2031\n", schema: "a:date", want: "!DateOrder"},
	{name: "bad option", text: "a\n", format: Format{Delimiter: '"'}, want: "!cannot be"},
	{name: "bad header", text: "a\n", format: Format{Header: 3}, want: "!no choice of header"},
	{name: "bad order", text: "a\n", format: Format{DateOrder: 3}, want: "!no order of dates"},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		t.Run(c.name, func(t *testing.T) {
			var opts format.OpenOptions
			if c.schema != "" {
				fields, err := cell.ParseFields(c.schema)
				if err != nil {
					t.Fatal(err)
				}
				opts.Schema = arrow.NewSchema(fields, nil)
			}
			for _, f := range []format.Format{c.format, sized{c.format, sizes{1, 2}}, sized{c.format, sizes{13, 8}}} {
				formattest.Read(t, f, opts, c.text).Expect(t, c.want, c.notice)
			}
		})
	}
}

func TestFilesShareTypes(t *testing.T) {
	formattest.Read(t, Format{}, format.OpenOptions{}, "a,b\n1,13/04/2031\n", "a;b\n2.5;03/04/2031\n").
		Expect(t, "a:float64 b:date | 1 2031-04-13 | 2.5 2031-04-03", "")
}

func TestFilesKeepTheirOwnStyles(t *testing.T) {
	for _, c := range []struct{ first, second, want, notice string }{
		{"kg,w\n1.234,2.5\n", "kg;n\n1,5;1\n", "kg:text w:float64 | 1.234 2.5 | 1,5 1", "Decimal"},
		{"kg,n\n1.234,1\n", "kg;n\n1,5;1\n", "kg:text n:int64 | 1.234 1 | 1,5 1", "Decimal"},
		{"kg;n\n1,234;1\n", "kg,n\n2.5,1\n", "kg:text n:int64 | 1,234 1 | 2.5 1", "Decimal"},
		{"kg;n\n1,234;1\n", "kg;n\n2,5;1\n", "kg:float64 n:int64 | 1.234 1 | 2.5 1", ""},
		{"d,e\n03/04/2021,03/14/2021\n", "d,n\n13/04/2021,1\n", "d:text e:date | 03/04/2021 2021-03-14 | 13/04/2021 1", "day first"},
	} {
		formattest.Read(t, Format{}, format.OpenOptions{}, c.first, c.second).Expect(t, c.want, c.notice)
	}
	formattest.Read(t, Format{}, formattest.Given(t, "kg:double, w:double"), "kg;w\n1.234;0,5\n", "kg;w\n2.5;1\n").Expect(t, "!Decimal", "")
}

func TestANoticeNamesTheFileWithTheValue(t *testing.T) {
	other := formattest.Source("n\n2\nabc\n")
	other.Path = "other"
	var said []format.Notice
	opts := format.OpenOptions{Sample: []format.Source{other}, Notify: func(n format.Notice) { said = append(said, n) }}
	if _, err := (Format{}).Open(t.Context(), formattest.Source("n\n1\n"), opts); err != nil || len(said) != 1 || said[0].Path != "other" {
		t.Errorf("got %v, %v", said, err)
	}
}

func TestFilesAgreeOnAHeader(t *testing.T) {
	for _, c := range []struct{ first, second, want, notice string }{
		{"1,ann,2.5\n2,bo,3\n", ",cy,\n4,di,1\n", "column1:int64 column2:text column3:float64 | 1 ann 2.5 | 2 bo 3 | null cy null | 4 di 1", "HeaderPresent"},
		{"name,n\nann,1\n", "name,n\nname,\n", "name:text n:int64 | ann 1 | name null", ""},
		{"a,b\nx,y\n", "a,b\nz,w\n", "a:text b:text | x y | z w", ""},
		{"id,name\n1,a\n", "2,b\n3,c\n", "!no header,HeaderPresent", ""},
		{"id,name\n", "2,b\n3,c\n", "!seems to have a header", ""},
		{"name,city\nann,oslo\n", "bo,rome\ncy,paris\n", "!no name in common", ""},
	} {
		formattest.Read(t, Format{}, format.OpenOptions{}, c.first, c.second).Expect(t, c.want, c.notice)
	}
	opts := format.OpenOptions{Sample: []format.Source{formattest.Source("1,ann\n2,bo\n")}}
	formattest.Read(t, Format{}, opts, ",cy\n").Expect(t, "column1:int64 column2:text | null cy", "HeaderPresent")
}

func TestUnitsInEveryFile(t *testing.T) {
	formattest.Read(t, Format{}, format.OpenOptions{}, "t\nK\n1\n", "t\nK\n2\n").Expect(t, "!SkipRows", "")
	formattest.Read(t, Format{}, format.OpenOptions{}, "t\nK\n1\n", "t\nL\nM\n").Expect(t, "t:text | K | 1 | L | M", "")
}

func TestALateStrayQuoteInTSV(t *testing.T) {
	head := "n\ts\n" + strings.Repeat("1\tx\n", 2*sampleRecords)
	opts, small := formattest.Given(t, "n:int8, s:string"), sized{sizes: sizes{300, 100}}
	for _, last := range []string{`"Hi" she said`, `"Hi`} {
		text := head + "2\t" + last + "\n"
		for _, got := range []*formattest.Result{formattest.Read(t, small, opts, text), formattest.ReadStream(t, small.stream, opts, text, 900)} {
			if got.Err != nil || len(got.Table.Rows) != 2*sampleRecords+1 || got.Table.Rows[2*sampleRecords][1] != last {
				t.Errorf("%s: got %.200s", last, got)
			}
		}
	}
}

func TestNamesInAnotherCaseShareAType(t *testing.T) {
	formattest.Read(t, Format{}, format.OpenOptions{}, "a\n1\n", "A\n2.5\n").Expect(t, "a:float64 | 1 | 2.5", "")
	formattest.Read(t, Format{}, format.OpenOptions{}, "A\n1\n", "a\n007\n").Expect(t, "A:text | 1 | 007", "")
	formattest.Read(t, Format{}, format.OpenOptions{}, "a,A\n1,2.5\n").Expect(t, "a:int64 A:float64 | 1 2.5", "")
}

func TestTypesLeaveTheRestInferred(t *testing.T) {
	opts := format.OpenOptions{Types: formattest.Given(t, "ZIP:string, absent:int8").Schema.Fields()}
	formattest.Read(t, Format{}, opts, "zip,n\n1234,5\n").Expect(t, "zip:text n:int64 | 1234 5", "")
}

func TestASampleHasASay(t *testing.T) {
	const kept = "n,day\n1,03/04/2031\n"
	long := "n,day,more\n\n2.5,13/04/2031,x\n" + strings.Repeat("1,,\"x\ny\"\n", 100) + "text,,\n"
	opts := format.OpenOptions{Sample: []format.Source{formattest.Source("n,day\ntext,\n1\n"), formattest.Source(long)}}
	for opts.SampleBytes = 40; opts.SampleBytes < 60; opts.SampleBytes++ {
		formattest.Read(t, Format{}, opts, kept).Expect(t, "n:float64 day:date | 1 2031-04-03", "")
	}
	opts.SampleBytes = 0
	formattest.Read(t, Format{}, opts, kept).Expect(t, "n:text day:date | 1 2031-04-03", `"text"`)
}

func TestLateValuesWiden(t *testing.T) {
	early := "n,x\n" + strings.Repeat("1,x\n", 5000)
	for late, want := range map[string]string{"2.5,x": "float64", "unknown,x": "text", "007,x": "text", "NA,Köln": "int64"} {
		got := formattest.Read(t, sized{sizes: sizes{999, 256}}, format.OpenOptions{}, early+late)
		if !strings.HasPrefix(got.String(), "n:"+want+" ") || len(got.Table.Rows) != 5001 {
			t.Errorf("after %q: got %.60s, want %s", late, got, want)
		}
	}
}

func TestRaggedError(t *testing.T) {
	err := formattest.Read(t, Format{}, format.OpenOptions{}, "a,b\r\n1,2\r\n3\r\n").Err
	if placed, ok := errors.AsType[*format.Error](err); !ok || placed.Line != 3 || !errors.Is(err, ErrRagged) {
		t.Fatal(err)
	}
}

func TestRecognizes(t *testing.T) {
	for head, want := range map[string]bool{
		"a,b\n1,2\n3,": true, "a\tb\n": true, "id\n1\n2\n": true, "": false, `{"a":1,"b":2}`: false, "PAR1\x15\x00": false,
		"# Readings\nThese come from the meters, mostly.\nAsk Ada.\nOr Bob.\n": false,
	} {
		if got := (Format{}).Recognizes([]byte(head)); got != want {
			t.Errorf("%q: got %v", head, got)
		}
	}
}

// A wrong guess is scanned again on one core, so guesses must be right for the survey to be parallel.
func TestGuessSeesThroughQuotes(t *testing.T) {
	const header, record = "a,b\n", "1,\"x\ny,z\n2,w\"\r\n"
	src := formattest.Source(header + strings.Repeat(record, 50))
	h, _ := src.Open(t.Context())
	s, err := new(Format).newSurveyor(&input.Text{Source: src, End: h.Size()}, h, input.Options{}, 1<<10)
	if err != nil {
		t.Fatal(err)
	}
	for from := len(header) + 1; from <= len(header+record); from++ {
		if got, err := s.Guess(h, int64(from)); err != nil || got != int64(len(header+record)) {
			t.Errorf("from %d: got %d, %v", from, got, err)
		}
	}
}
