package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/expr"
)

const wordFields = "id:int64, region:string, month:string, status:string, status2:string, c1:string, s:struct<city:string>"

func TestAWordComparedWithABareColumnIsText(t *testing.T) {
	for text, want := range map[string]string{
		`region = "north"`:                 "region = 'north'",
		`"north" <> region`:                "'north' <> region",
		"`region` = \"IL\"":                "region = 'IL'",
		`lower(region) LIKE "n%"`:          "lower(region) LIKE 'n%'",
		`s.city BETWEEN "Graz" AND "Oslo"`: "s.city BETWEEN 'Graz' AND 'Oslo'",
		`region IN ("north", "status")`:    "region = status OR region IN ('north')",
		`"id" > 1 AND region = "north"`:    "id > 1 AND region = 'north'",
		`"status" = "Status2"`:             "status = status2",

		`nullif(region, "n/a") = "north"`: "nullif(region, 'n/a') = 'north'",
	} {
		if got := bind(t, text, schemaOf(wordFields)).String(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestAnyOtherWordIsAName(t *testing.T) {
	for text, want := range map[string]string{
		`status <> "stauts2"`:          `did you mean "status2"?`,
		`status IN ("open", "Regoin")`: `did you mean "region"?`,
		`status = "c2"`:                `did you mean "c1"?`,
		`"region" = "north"`:           `unknown column "north" (text goes in single quotes)`,
		`"north" = lower("region")`:    `unknown column "north"`,
		`s."city" = "Oslo"`:            `unknown column "Oslo"`,
		`"s".city = "Oslo"`:            `unknown column "Oslo"`,
		`'a' IN (region, "north")`:     `unknown column "north"`,
		`"north" = regoin`:             `unknown column "regoin"`,
	} {
		if _, err := expr.Bind(expr.MustParse(text), schemaOf(wordFields)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
