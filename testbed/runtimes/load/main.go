//go:build runtimes

// Command load moves a known number of bytes: Ethernet frames out of an interface, and direct I/O on a disk.
// It does so once, or at a steady rate. The frames need no peer, and nothing answers them.
package main

import (
	"encoding/binary"
	"errors"
	"flag"
	"log"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	var (
		link      = flag.String("link", "eth0", "the interface")
		frames    = flag.Int("frames", 0, "frames to send, which the other end takes in")
		unwanted  = flag.Int("unwanted", 0, "more frames, of a protocol that the other end counts as dropped")
		frameSize = flag.Int("frame-size", 1000, "bytes in a frame, with its header")
		disk      = flag.String("disk", "", "the block device")
		writes    = flag.Int("writes", 0, "blocks to write")
		reads     = flag.Int("reads", 0, "blocks to read")
		blockSize = flag.Int("block-size", 64<<10, "bytes in a block")
		every     = flag.Duration("every", 0, "repeat at this interval")
	)
	flag.Parse()
	// Each round has its time set beforehand, so a late one does not lower the rate.
	for next := time.Now(); ; next = next.Add(*every) {
		time.Sleep(time.Until(next))
		err := errors.Join(
			send(*link, *frames, *frameSize, unix.ETH_P_IP),
			send(*link, *unwanted, *frameSize, unix.ETH_P_802_EX1),
			transfer(*disk, *writes, *blockSize, unix.Write),
			transfer(*disk, *reads, *blockSize, unix.Read),
		)
		if err != nil {
			log.Fatal(err)
		}
		if *every == 0 {
			return
		}
	}
}

// send addresses each frame to its own sender, so that a bridge passes it to no other port.
func send(name string, count, size int, protocol uint16) error {
	if count == 0 {
		return nil
	}
	link, err := net.InterfaceByName(name)
	if err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	frame := make([]byte, size)
	copy(frame, link.HardwareAddr)
	copy(frame[6:], link.HardwareAddr)
	binary.BigEndian.PutUint16(frame[12:], protocol)
	for range count {
		if err := unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: link.Index}); err != nil {
			return err
		}
	}
	return nil
}

func transfer(disk string, count, size int, call func(int, []byte) (int, error)) error {
	if count == 0 {
		return nil
	}
	fd, err := unix.Open(disk, unix.O_RDWR|unix.O_DIRECT, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON) // aligned, as direct I/O needs
	if err != nil {
		return err
	}
	for i := 0; i < count && err == nil; i++ {
		_, err = call(fd, block)
	}
	return errors.Join(err, unix.Munmap(block))
}
