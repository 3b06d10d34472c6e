package format

import "github.com/dsscan/dsscan/format/remedy"

// A Notice is something that the user should hear of, although the work goes on.
// A function that receives notices may be called from several goroutines at once.
type Notice struct {
	Path     string // the file or directory concerned; may be empty
	Message  string
	Remedies remedy.List `json:",omitempty"` // those that Message names
}

// NoticeOf returns a notice with the text and the remedies of an error.
func NoticeOf(path string, err error) Notice { return Notice{path, err.Error(), remedy.Of(err)} }

func (n Notice) String() string {
	if n.Path == "" {
		return n.Message
	}
	return n.Path + ": " + n.Message
}
