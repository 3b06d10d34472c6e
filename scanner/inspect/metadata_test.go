package inspect

import (
	"fmt"
	"testing"
)

func TestMetadataIsGroupedByKeyAndBounded(t *testing.T) {
	all := &tally{metadataAt: map[string][]int{}}
	for i := range mostValues + 5 {
		all.addMetadata(fmt.Sprint("file", i), []string{"job", "raw"}, []string{fmt.Sprint(i), "\xff"})
	}
	all.groupMetadata()
	if len(all.Metadata) != mostValues+2 {
		t.Fatalf("there are %d entries", len(all.Metadata))
	}
	second, others, raw := all.Metadata[1], all.Metadata[mostValues], all.Metadata[mostValues+1]
	if *second.Value != "1" || second.Files != 1 || second.First != "file1" || others.Key != "job" || others.Value != nil || others.Files != 5 {
		t.Errorf("job has %+v and %+v", second, others)
	}
	if *raw.Value != "/w==" || !raw.Base64 || raw.Files != mostValues+5 {
		t.Errorf("raw is %+v", raw)
	}
}
