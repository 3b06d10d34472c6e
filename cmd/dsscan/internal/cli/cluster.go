package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec/temporal"
)

// serverFlags says how to reach Temporal. The API key has no flag: others can see a command line.
type serverFlags struct {
	address, namespace, taskQueue string
	tls                           bool
	ca, cert, key, serverName     string
}

func (s *serverFlags) declare(flags *pflag.FlagSet) {
	flags.Var(parsed("HOST:PORT", &s.address, parseAddress), "cluster", "The Temporal server that dispatches tasks to workers")
	flags.Var(parsed("NAME", &s.namespace, verbatim), "namespace", "Its namespace (default: TEMPORAL_NAMESPACE, or default)")
	flags.Var(parsed("NAME", &s.taskQueue, verbatim), "task-queue", "Names one set of workers (default: dsscan)")
	flags.BoolVar(&s.tls, "tls", false, "Use TLS, as the flags below and TEMPORAL_API_KEY also do")
	flags.Var(parsed("FILE", &s.ca, verbatim), "tls-ca", "The authority that signed the server's certificate")
	flags.Var(parsed("FILE", &s.cert, verbatim), "tls-cert", "This client's certificate")
	flags.Var(parsed("FILE", &s.key, verbatim), "tls-key", "Its private key")
	flags.Var(parsed("NAME", &s.serverName, verbatim), "tls-server-name", "The name in the server's certificate, if it is not HOST")
}

func parseAddress(text string) (string, error) {
	if host, port, err := net.SplitHostPort(text); err != nil || host == "" || port == "" {
		return "", errors.New("expected HOST:PORT, such as 127.0.0.1:7233")
	}
	return text, nil
}

// connection takes what no flag gives from the variables that Temporal's own tools read.
func (s serverFlags) connection() (c temporal.Connection, err error) {
	for name, setting := range map[string]*string{
		"TEMPORAL_NAMESPACE": &s.namespace, "TEMPORAL_TLS_SERVER_CA_CERT_PATH": &s.ca, "TEMPORAL_TLS_SERVER_NAME": &s.serverName,
		"TEMPORAL_TLS_CLIENT_CERT_PATH": &s.cert, "TEMPORAL_TLS_CLIENT_KEY_PATH": &s.key,
	} {
		*setting = cmp.Or(*setting, os.Getenv(name))
	}
	c = temporal.Connection{Address: s.address, Namespace: s.namespace, TaskQueue: s.taskQueue, APIKey: os.Getenv("TEMPORAL_API_KEY")}
	if asked, _ := strconv.ParseBool(os.Getenv("TEMPORAL_TLS")); !asked && !s.tls && s.ca+s.cert+s.key+s.serverName == "" {
		return c, nil
	}
	c.TLS = &tls.Config{ServerName: s.serverName, MinVersion: tls.VersionTLS12}
	if s.ca != "" {
		text, err := os.ReadFile(s.ca)
		if err != nil {
			return c, fmt.Errorf("--tls-ca: %w", err)
		}
		c.TLS.RootCAs = x509.NewCertPool()
		if !c.TLS.RootCAs.AppendCertsFromPEM(text) {
			return c, fmt.Errorf("--tls-ca: %s holds no certificate in PEM form", s.ca)
		}
	}
	if (s.cert == "") != (s.key == "") {
		return c, wrongCallf("--tls-cert and --tls-key go together")
	}
	if s.cert != "" {
		pair, err := tls.LoadX509KeyPair(s.cert, s.key)
		if err != nil {
			return c, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		c.TLS.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

// clusterFlags says whether a job runs on workers.
type clusterFlags struct {
	serverFlags
	scratch string
	timeout time.Duration
}

func (c *clusterFlags) declare(flags *pflag.FlagSet) {
	c.serverFlags.declare(flags)
	flags.Var(parsed("DIR", &c.scratch, verbatim), "scratch", "A directory or an s3:// URL that the workers share, for the rows on their way")
	flags.Var(parsed("TIME", &c.timeout, parseTimeout), "cluster-timeout", "How long the server or a worker may be silent (default: 10s)")
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < time.Second {
		return 0, errors.New("expected a time of 1s or more, such as 30s")
	}
	return timeout, nil
}

func (c *clusterFlags) check() error {
	switch {
	case c.address == "" && *c != clusterFlags{}:
		return wrongCallf("--scratch and the settings of a Temporal server need --cluster")
	case c.address != "" && c.scratch == "":
		return wrongCallf("--cluster needs --scratch: a directory or an s3:// URL that the workers share")
	}
	return nil
}
