//go:build !linux

package doctor

import (
	"errors"
	"io/fs"
	"runtime"
)

// Only rigctl runs here, and has no daemon's machine to look at.

const hasModes = runtime.GOOS != "windows"

func ownerOf(fs.FileInfo) int         { return 0 }
func volumeOf(string) (volume, error) { return volume{}, errors.ErrUnsupported }
func descriptors() (int, int, error)  { return 0, 0, errors.ErrUnsupported }
func synchronised() (bool, error)     { return false, errors.ErrUnsupported }
