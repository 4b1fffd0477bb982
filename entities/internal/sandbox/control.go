package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	extraFD   = 3 // the agent's, if the command was given one
	controlFD = 4 // init's end of the line to the outside helper
	closedFD  = ^uintptr(0)
)

// subject says what a message between the two helpers is about.
type subject byte

const (
	apiSocket    subject = 'A' // from init, with a listener in the sandbox's network
	notifySocket subject = 'N' // from init, with the socket that NOTIFY_SOCKET names there
	ended        subject = 'E' // from init, with the agent's wait status
	signalled    subject = 'S' // to init, with a signal's number
)

type message struct {
	subject subject
	number  uint32
	file    *os.File
}

// control is one end of the line between the helpers.
type control struct{ *net.UnixConn }

// openControl takes a descriptor over.
func openControl(fd int) (control, error) {
	file := os.NewFile(uintptr(fd), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if line, ok := conn.(*net.UnixConn); ok {
		return control{line}, nil
	}
	return control{}, fmt.Errorf("cannot reach the other helper: %w", err)
}

func (c control) send(s subject, number uint32, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_, _, err := c.WriteMsgUnix(binary.BigEndian.AppendUint32([]byte{byte(s)}, number), rights, nil)
	return err
}

type socket interface {
	syscall.Conn
	io.Closer
}

// hand passes a socket to the other helper, and closes it here.
func (c control) hand(s subject, socket socket) error {
	defer socket.Close()
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { sendErr = c.send(s, 0, int(fd)) })
	return errors.Join(err, sendErr)
}

// messages delivers what the other helper says, and is closed when that is gone.
func (c control) messages() <-chan message {
	all := make(chan message)
	go func() {
		defer close(all)
		text, rights := make([]byte, 5), make([]byte, unix.CmsgSpace(4))
		for {
			n, rightsSize, _, _, err := c.ReadMsgUnix(text, rights)
			if errors.Is(err, unix.ECONNRESET) {
				continue // it left a signal unread, and its own last words are still to be read
			} else if err != nil || n != len(text) {
				return
			}
			m := message{subject: subject(text[0]), number: binary.BigEndian.Uint32(text[1:])}
			if parts, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(parts) == 1 {
				if fds, _ := unix.ParseUnixRights(&parts[0]); len(fds) == 1 {
					m.file = os.NewFile(uintptr(fds[0]), "socket")
				}
			}
			all <- m
		}
	}()
	return all
}

// spawn starts the next process of the chain with descriptors 0 to 3, and more after them.
func spawn(path string, args, env []string, sys *syscall.SysProcAttr, more ...uintptr) (int, error) {
	files := []uintptr{0, 1, 2, closedFD}
	// One that is closed on exec was not inherited: the runtime has taken the free number.
	if flags, err := unix.FcntlInt(extraFD, unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
		files[extraFD] = extraFD
		defer unix.Close(extraFD) // so that its other end sees the agent close it
	}
	return syscall.ForkExec(path, args, &syscall.ProcAttr{Env: env, Files: append(files, more...), Sys: sys})
}
