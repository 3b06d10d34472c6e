package format

// A Notice is something that the user should hear of, although the work goes on.
// A function that receives notices may be called from several goroutines at once.
type Notice struct {
	Path    string // the file or directory concerned; may be empty
	Message string
}

func (n Notice) String() string {
	if n.Path == "" {
		return n.Message
	}
	return n.Path + ": " + n.Message
}
