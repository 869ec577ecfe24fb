package server

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sqlward/internal/engine"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// reportProgress tells a client that has asked for it, once a second, how many seconds its call has taken,
// and how far its engine says it is. No notice is sent after stop has returned.
func reportProgress(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return ctx, func() {}
	}
	var told atomic.Pointer[string]
	told.Store(new(""))
	stopping := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for seconds := 1; ; seconds++ {
			select {
			case <-ticker.C:
			case <-stopping:
				return
			}
			notice := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(seconds), Message: fmt.Sprintf("running for %d s%s", seconds, *told.Load())}
			_ = request.Session.NotifyProgress(ctx, notice) // the call goes on without it
		}
	})
	return engine.WithProgress(ctx, func(words string) { told.Store(new("; " + words)) }), func() {
		close(stopping)
		reporting.Wait()
	}
}
