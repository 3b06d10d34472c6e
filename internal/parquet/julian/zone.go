package julian

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dsscan/dsscan/internal/cell"
)

// locationOf finds a zone as java.util.TimeZone does.
func locationOf(zone string) (*time.Location, error) {
	offset, isCustom := strings.CutPrefix(zone, "GMT")
	switch hours, _, _ := strings.Cut(offset, ":"); {
	case zone == "":
		return time.Local, nil
	case isCustom && len(hours) == len("+8"):
		return cell.Location(offset[:1] + "0" + offset[1:])
	case isCustom && len(hours) > len("+8"):
		return cell.Location(offset)
	case strings.IndexAny(strings.TrimLeft(zone, "UTC"), "+-") == 0:
		return time.UTC, nil // as Java takes "+08:00" and "UTC+8", in writing too
	case shortNames[zone] != "":
		return cell.Location(shortNames[zone])
	}
	for name, places := range javaZones {
		if slices.Contains(strings.Fields(places), path.Base(zone)) {
			return cell.Location(name)
		}
	}
	return cell.Location(zone)
}

// javaZones lists the places that share a zone in Java, and have early clocks of their own in Go and
// on most systems.
var javaZones = map[string]string{
	"Africa/Abidjan":      "Accra Bamako Banjul Conakry Dakar Freetown Lome Nouakchott Ouagadougou Reykjavik St_Helena",
	"Africa/Johannesburg": "Maseru Mbabane",
	"Africa/Lagos":        "Bangui Brazzaville Douala Kinshasa Libreville Luanda Malabo Niamey Porto-Novo",
	"Africa/Maputo":       "Blantyre Bujumbura Gaborone Harare Kigali Lubumbashi Lusaka",
	"Africa/Nairobi":      "Addis_Ababa Asmara Dar_es_Salaam Djibouti Kampala Mogadishu Antananarivo Comoro Mayotte",
	"America/Panama":      "Atikokan Cayman",
	"America/Phoenix":     "Creston",
	"America/Puerto_Rico": "Anguilla Antigua Aruba Blanc-Sablon Curacao Dominica Grenada Guadeloupe Montserrat " +
		"Port_of_Spain St_Kitts St_Lucia St_Thomas St_Vincent Tortola",
	"America/Toronto":      "Nassau",
	"Asia/Bangkok":         "Phnom_Penh Vientiane Christmas",
	"Asia/Dubai":           "Muscat Mahe Reunion",
	"Asia/Kuching":         "Brunei",
	"Asia/Qatar":           "Bahrain",
	"Asia/Riyadh":          "Syowa Aden Kuwait",
	"Asia/Singapore":       "Kuala_Lumpur",
	"Asia/Yangon":          "Cocos",
	"Europe/Belgrade":      "Ljubljana Sarajevo Skopje Zagreb",
	"Europe/Berlin":        "Copenhagen Oslo Stockholm",
	"Europe/Brussels":      "Amsterdam Luxembourg",
	"Europe/London":        "Guernsey Isle_of_Man Jersey",
	"Europe/Paris":         "Monaco",
	"Europe/Zurich":        "Vaduz",
	"Indian/Maldives":      "Kerguelen",
	"Pacific/Auckland":     "McMurdo",
	"Pacific/Guadalcanal":  "Pohnpei",
	"Pacific/Guam":         "Saipan",
	"Pacific/Pago_Pago":    "Midway",
	"Pacific/Port_Moresby": "DumontDUrville Chuuk",
	"Pacific/Tarawa":       "Funafuti Majuro Wake Wallis",
}

// formerStandard has the zones whose standard offset, in hours, has changed since Spark tabulated them.
var formerStandard = map[string]int64{
	"Africa/Casablanca": 0, "Africa/El_Aaiun": 0, "America/Asuncion": -4, "America/Chihuahua": -7,
	"America/Godthab": -3, "America/Nuuk": -3, "America/Ojinaga": -7, "America/Scoresbysund": -1,
	"Antarctica/Casey": 11, "Asia/Almaty": 6, "Asia/Amman": 2, "Asia/Damascus": 2, "Asia/Qostanay": 6,
}

// shortNames has the names of three letters that only Java knows.
var shortNames = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Maputo",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Nairobi",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // Java's name for the zone
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",
}
