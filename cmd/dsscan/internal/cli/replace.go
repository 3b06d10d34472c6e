package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store/replace"
)

// A replacer gives path the content that produce writes, or on any error leaves it as it was.
// So path may be a file that produce reads.
type replacer func(path string, produce func(io.Writer) error) error

func (e *environment) replacer(ctx context.Context, path string) (replacer, error) {
	fsys, err := e.fileSystem(path)
	if err == nil && path != "" {
		err = replace.Check(ctx, fsys, path)
	}
	return func(path string, produce func(io.Writer) error) error {
		err := replace.File(ctx, fsys, path, produce)
		if errors.Is(err, replace.ErrDirectory) {
			err = fmt.Errorf("%w; dsscan write makes datasets", err)
		}
		return err
	}, err
}

// replaceFile is the replacer of local files.
func replaceFile(path string, produce func(io.Writer) error) error {
	return replace.Local(afero.NewOsFs(), path, produce)
}

func isDrafted(path string) bool { return replace.IsDrafted(path) }
