// Package commit makes a write to a dataset all or nothing.
//
// The protocol has one moving part, the record: a file in the dataset's directory that lists the
// paths that are not part of the dataset, whether or not they exist. A live name is never reused,
// so the old files and the new ones can lie side by side:
//
//	step                        the record lists    readers see
//	stage the new files         (there is none)     old
//	write the record            the new files       old
//	move the new files in       the new files       old
//	replace the record          the old files       new    ◀ the commit
//	delete what it lists        the old files       new
//	delete the record           (there is none)     new
//
// Each step is durable before the next begins. Undoing a write and finishing one are the same
// act: delete what the record lists, and then the record. [Begin] does so for a writer that died.
//
// Writers take the lock in the order in which they came. One that need not hold it while it stages
// does so in a workspace: see [NewWorkspace].
//
// An object store has no rename, no locks and no times on directories: see [ObjectTxn].
//
// Readers take no lock. They list through a [View], which hides what the record lists, and list
// again if a record or a directory has changed meanwhile.
package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// The names that a write uses in the dataset's directory. None is left when it ends.
const (
	Prefix          = ".dsscan-"
	RecordName      = Prefix + "commit"
	stagingName     = Prefix + "staging"
	claimPrefix     = Prefix + "lock-"
	queueName       = Prefix + "queue"
	workspacePrefix = Prefix + "work-"
)

// Every later release must obey a record of this version, and clear up after it. One that needs
// more raises the version, and this release then neither reads nor changes the dataset.
const (
	recordMagic   = "dsscan commit "
	recordVersion = "1"
	recordHeader  = recordMagic + recordVersion
	recordEnd     = "end"
)

// A record lists paths below the dataset's directory.
type record struct {
	id    string // unique to one version of one record; empty if there is no record
	files []string
	dirs  []string // hold nothing but listed files and directories
}

func newRecord(files, dirs []string) record { return record{rand.Text(), files, dirs} }

func (r record) listsPaths() bool { return len(r.files)+len(r.dirs) > 0 }

func (r record) encode() []byte {
	text := fmt.Appendf(nil, "%s\n%s\n", recordHeader, r.id)
	for _, file := range r.files {
		text = fmt.Appendf(text, "file %q\n", filepath.ToSlash(file))
	}
	for _, dir := range r.dirs {
		text = fmt.Appendf(text, "dir %q\n", filepath.ToSlash(dir))
	}
	return append(text, recordEnd+"\n"...)
}

func decodeRecord(text string) (record, error) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if version, ok := strings.CutPrefix(lines[0], recordMagic); ok && version != recordVersion && isNumber(version) {
		return record{}, fmt.Errorf("%w: a newer dsscan wrote this commit record (its version is %s, and this one reads %s); upgrade dsscan",
			format.ErrUnsupported, version, recordVersion)
	}
	if len(lines) < 3 || lines[0] != recordHeader || lines[1] == "" || lines[len(lines)-1] != recordEnd {
		return record{}, fmt.Errorf("%w: the commit record lacks its first or last lines", format.ErrCorrupt)
	}
	r := record{id: lines[1]}
	for i, line := range lines[2 : len(lines)-1] {
		kind, quoted, _ := strings.Cut(line, " ")
		path, err := strconv.Unquote(quoted)
		path = filepath.Clean(filepath.FromSlash(path))
		switch {
		case err != nil || path == "." || !filepath.IsLocal(path) || kind != "file" && kind != "dir":
			return record{}, fmt.Errorf("%w: the commit record is damaged at line %d", format.ErrCorrupt, i+3)
		case kind == "file":
			r.files = append(r.files, path)
		default:
			r.dirs = append(r.dirs, path)
		}
	}
	return r, nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

// readRecord returns the zero record if dir has none.
func readRecord(fsys afero.Fs, dir string) (record, error) {
	path := filepath.Join(dir, RecordName)
	// Nearly always there is none, and then a query opens nothing.
	_, err := fsys.Stat(path)
	var text []byte
	if err == nil {
		text, err = afero.ReadFile(fsys, path)
	}
	if isMissing(err) {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	r, err := decodeRecord(string(text))
	if err != nil {
		return record{}, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Unpublished returns the paths that the record in dir lists now, for a look that need not be of one moment.
func Unpublished(ctx context.Context, fsys *store.FS, dir string) ([]string, error) {
	r, err := readAnyRecord(ctx, fsys, dir)
	return slices.Concat(r.files, r.dirs), err
}

func readAnyRecord(ctx context.Context, fsys *store.FS, dir string) (record, error) {
	if objects := store.Objects(fsys.Afero, dir); objects != nil {
		r, _, err := readObjectRecord(ctx, objects, dir)
		return r, err
	}
	return readRecord(fsys.Afero, dir)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
