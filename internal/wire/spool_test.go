package wire_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/wire"
)

func TestSpoolCarriesEveryByteInBoundedSpace(t *testing.T) {
	h := home.At(t.TempDir())
	spool := wire.SpoolOf(h, pool.Key{ID: "exp"}, "s")
	if err := spool.Create(); err != nil {
		t.Fatal(err)
	}
	random := rand.NewChaCha8([32]byte{})
	var sent, got []byte
	var written, read int64
	for buf := make([]byte, wire.ReadSize); len(got) < 12<<20; {
		for !spool.Full(wire.StreamOutput, written) {
			data := make([]byte, random.Uint64()%wire.MaxFrameData)
			_, _ = random.Read(data)
			frame := wire.Frame{Kind: wire.FrameData, Data: data}.Bytes()
			if err := spool.Write(wire.StreamOutput, written, frame); err != nil {
				t.Fatal(err)
			}
			sent, written = append(sent, data...), written+int64(len(frame))
		}
		n, err := spool.Read(wire.StreamOutput, read, buf)
		frames, length := wire.ParseFrames(buf[:n])
		if err != nil || length == 0 {
			t.Fatalf("stuck at %d of %d: %v", read, written, err)
		}
		for _, frame := range frames {
			got = append(got, frame.Data...)
		}
		read += int64(length)
	}
	if !bytes.HasPrefix(sent, got) {
		t.Error("the bytes differ")
	}
	if files, _ := filepath.Glob(h.Path("requests/exp/shells/s/output.*")); len(files) == 0 || len(files) > 9 {
		t.Errorf("%d segments are on disk", len(files))
	}
	if err := errors.Join(spool.Remove(), spool.Write(wire.StreamOutput, written, []byte("x"))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("writing to a removed spool gives %v", err)
	}
}

func TestFrameThatHasNotArrivedIsNotRead(t *testing.T) {
	frame := wire.Frame{Kind: wire.FrameData, Data: []byte("hello")}.Bytes()
	for cut := range frame {
		// Cut short, or with the zeros that NFS shows for pages still on their way.
		for _, tail := range [][]byte{frame[:cut], append(frame[:cut:cut], make([]byte, 100)...)} {
			if frames, length := wire.ParseFrames(append(bytes.Clone(frame), tail...)); len(frames) != 1 || length != len(frame) {
				t.Errorf("cut at %d: %d frames in %d bytes", cut, len(frames), length)
			}
		}
	}
}

func FuzzParseFrames(f *testing.F) {
	f.Add(wire.Frame{Kind: wire.FrameData, Data: []byte("hello")}.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, length := wire.ParseFrames(data)
		var again []byte
		for _, frame := range frames {
			again = append(again, frame.Bytes()...)
		}
		if !bytes.Equal(again, data[:length]) {
			t.Errorf("%q reads as %q", data[:length], again)
		}
	})
}
