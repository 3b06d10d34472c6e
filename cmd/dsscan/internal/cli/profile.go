package cli

import (
	"io"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

// profileFlags names files for go tool pprof. The flags are hidden, and so not promised.
type profileFlags struct{ cpu, mutex, block string }

func (p *profileFlags) declare(flags *pflag.FlagSet) {
	for name, path := range map[string]*string{"cpuprofile": &p.cpu, "mutexprofile": &p.mutex, "blockprofile": &p.block} {
		flags.VarPF(parsed("FILE", path, verbatim), name, "", "").Hidden = true
	}
}

// around does the work, and writes its profiles.
func (p *profileFlags) around(work func() error) error {
	if p.mutex != "" {
		runtime.SetMutexProfileFraction(1)
	}
	if p.block != "" {
		runtime.SetBlockProfileRate(1)
	}
	var err error
	if p.cpu == "" {
		err = work()
	} else {
		err = replaceFile(p.cpu, func(w io.Writer) error {
			if err := pprof.StartCPUProfile(w); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
			return work()
		})
	}
	for name, path := range map[string]string{"mutex": p.mutex, "block": p.block} {
		if err == nil && path != "" {
			err = replaceFile(path, func(w io.Writer) error { return pprof.Lookup(name).WriteTo(w, 0) })
		}
	}
	return err
}
