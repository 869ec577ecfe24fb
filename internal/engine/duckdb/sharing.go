package duckdb

import (
	"context"
	"strconv"
	"sync"

	"sqlward/internal/engine"
)

// A sharedInstance is an instance that is open or being opened. It is closed when its last user leaves.
type sharedInstance struct {
	// files and generation are the database's as the instance was opened.
	files      snapshot
	generation int
	users      int

	// ready is closed once either instance or err is set.
	ready    chan struct{}
	instance *instance
	err      error

	// schemaMu guards the count of our own schema changes, which are the only ones while the file is open.
	schemaMu      sync.RWMutex
	schemaChanges int
}

func (s *sharedInstance) waitUntilOpen(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.err
	case <-ctx.Done():
		// The reading goes on, so that a huge file is ready for a later call.
		return stillReading()
	}
}

func stillReading() error {
	return engine.Errorf(engine.Busy, "the files are still being read").WithHint("Try again shortly.")
}

func (s *sharedInstance) noteSchemaChange() {
	s.schemaMu.Lock()
	defer s.schemaMu.Unlock()
	s.schemaChanges++
}

// failed reports whether the instance could not be opened, or has ended since.
func (s *sharedInstance) failed() bool {
	select {
	case <-s.ready:
		return s.err != nil || !s.instance.process.Alive()
	default:
		return false
	}
}

// catalogVersion changes whenever the schema may have.
func (s *sharedInstance) catalogVersion() string {
	s.schemaMu.RLock()
	defer s.schemaMu.RUnlock()
	return strconv.Itoa(s.generation) + "." + strconv.Itoa(s.schemaChanges)
}

// serves reports whether an instance is good for the files as they are now.
func (d *database) serves(shared *sharedInstance, now snapshot) bool {
	return !shared.failed() && d.source.stillServes(shared.files, now)
}

// join returns an instance for the files, which may not be open yet. The caller must leave it.
func (d *database) join(files snapshot) *sharedInstance {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.outdatedBy(files) {
		d.current = nil
		d.generation++
		d.generationFiles = files
	}
	if d.current == nil {
		d.current = d.openInBackground(files)
	}
	d.current.users++
	return d.current
}

// stay makes a user of an instance count once more, for work that may outlast it.
func (d *database) stay(shared *sharedInstance) {
	d.mu.Lock()
	defer d.mu.Unlock()
	shared.users++
}

// outdatedBy reports whether the files call for a new generation.
func (d *database) outdatedBy(files snapshot) bool {
	if d.current == nil {
		return !d.generationFiles.equal(files)
	}
	return !d.serves(d.current, files)
}

// openInBackground starts to open an instance. The work counts as a user, so that it goes on if all others leave.
func (d *database) openInBackground(files snapshot) *sharedInstance {
	shared := &sharedInstance{files: files, generation: d.generation, users: 1, ready: make(chan struct{})}
	go func() {
		shared.instance, shared.err = d.source.open(files)
		close(shared.ready)
		d.leave(shared)
	}()
	return shared
}

// leave closes an instance after its last user. It holds the lock meanwhile, or a new instance would find the file locked.
func (d *database) leave(shared *sharedInstance) {
	d.mu.Lock()
	defer d.mu.Unlock()
	shared.users--
	if shared.users > 0 {
		return
	}
	if d.current == shared {
		d.current = nil
	}
	if shared.schemaChanges > 0 {
		d.generation++
	}
	if shared.err == nil {
		shared.instance.process.Close()
	}
}
