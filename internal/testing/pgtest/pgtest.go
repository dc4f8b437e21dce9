// Package pgtest runs a real, throwaway PostgreSQL for tests and drills.
package pgtest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Options say where the server runs.
type Options struct {
	// Listen is an IP address, with or without a port. The default is a free port of 127.0.0.1.
	Listen string
	// Wrap is put before the server's command, such as nsenter with its flags. It must exec the command, not fork it.
	Wrap []string
}

// Server is a running PostgreSQL with fsync off. It dies with the process that started it.
type Server struct {
	// URL names an empty database, with the superuser's credentials. It stays the same over a restart.
	URL string

	tools      tools
	wrap       []string
	dir        string
	host, port string
	password   string
	process    *os.Process
	exited     chan struct{}
}

// Start starts a server, and stops it when the test ends. The test fails if PostgreSQL is not installed.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	s, err := Launch(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Launch is Start for a program that is no test. The caller must call Stop.
func Launch(o Options) (*Server, error) {
	s := &Server{wrap: o.Wrap, password: rand.Text()}
	var err error
	if s.tools, err = findTools(); err != nil {
		return nil, err
	}
	if s.host, s.port, err = address(o.Listen); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "pgtest-"); err != nil {
		return nil, err
	}
	if err = s.initialize(); err == nil {
		err = s.start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.URL = s.url("postgres")
	return s, nil
}

// NewDatabase makes one more empty database and returns its URL. That is much faster than starting another server.
func (s *Server) NewDatabase() (string, error) {
	name := "db_" + strings.ToLower(rand.Text())
	create := s.tools.command(s.wrap, "createdb", "--host", s.host, "--port", s.port, "--username", "postgres", name)
	create.Env = append(create.Env, "PGPASSWORD="+s.password)
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("createdb: %w: %s", err, out)
	}
	return s.url(name), nil
}

// Restart ends the server as a crash would, and returns once it has recovered and takes connections again.
func (s *Server) Restart() error {
	s.halt()
	return s.start()
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error {
	s.halt()
	return os.RemoveAll(s.dir)
}

func (s *Server) url(database string) string {
	u := url.URL{
		Scheme: "postgres", User: url.UserPassword("postgres", s.password), Host: net.JoinHostPort(s.host, s.port),
		Path: database, RawQuery: "sslmode=disable",
	}
	return u.String()
}

func (s *Server) path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

func address(listen string) (host, port string, err error) {
	if host, port, err := net.SplitHostPort(listen); err == nil {
		return host, port, nil
	}
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", "", fmt.Errorf("find a free port: %w", err)
	}
	_, port, err = net.SplitHostPort(l.Addr().String())
	return cmp.Or(listen, "127.0.0.1"), port, errors.Join(err, l.Close())
}

func (s *Server) initialize() error {
	password := s.path("password")
	if err := os.WriteFile(password, []byte(s.password), 0o600); err != nil {
		return err
	}
	if err := errors.Join(s.tools.give(s.dir), s.tools.give(password)); err != nil {
		return err
	}
	initdb := s.tools.command(nil, "initdb", "--pgdata", s.path("data"), "--username", "postgres", "--pwfile", password,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return os.WriteFile(s.path("data", "pg_hba.conf"), []byte("host all all all scram-sha-256\n"), 0o600)
}

func (s *Server) start() error {
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	server := s.tools.command(s.wrap, "postgres", "-D", s.path("data"), "-h", s.host, "-p", s.port, "-k", "",
		"-c", "fsync=off", "-c", "full_page_writes=off", "-c", "dynamic_shared_memory_type=mmap")
	server.Stdout, server.Stderr = log, log
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent-death signal is sent when the thread that forked ends, so the thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- server.Start()
		_ = server.Wait() // The log says why it ended.
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	s.process, s.exited = server.Process, exited
	for deadline := time.After(2 * time.Minute); !s.ready(); {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		out, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start: %s", out)
	}
	return nil
}

// ready reads the server's state from its pid file, since its address may lie in another network namespace.
func (s *Server) ready() bool {
	data, _ := os.ReadFile(s.path("data", "postmaster.pid"))
	return bytes.HasPrefix(data, []byte(strconv.Itoa(s.process.Pid)+"\n")) &&
		slices.Contains(strings.Fields(string(data)), "ready")
}

func (s *Server) halt() {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(syscall.SIGQUIT) // It fails only if the server has ended already.
	<-s.exited
	s.process = nil
}

// command runs one of PostgreSQL's programs as the server's owner, and ends it if this process dies.
func (t tools) command(wrap []string, name string, args ...string) *exec.Cmd {
	argv := slices.Concat(wrap, []string{"setpriv", "--pdeathsig", "QUIT"})
	if t.owner != nil {
		argv = append(argv, "--reuid", t.owner.Uid, "--regid", t.owner.Gid, "--clear-groups")
	}
	argv = slices.Concat(argv, []string{filepath.Join(t.dir, name)}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	return cmd
}
