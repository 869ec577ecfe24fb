package engine

import "context"

type progressKey struct{}

// WithProgress returns a context whose calls tell how far they are. listen may be called from any goroutine.
func WithProgress(ctx context.Context, listen func(words string)) context.Context {
	return context.WithValue(ctx, progressKey{}, listen)
}

// TellProgress takes a few words, for whoever listens.
func TellProgress(ctx context.Context, words string) {
	if listen, listens := ctx.Value(progressKey{}).(func(string)); listens {
		listen(words)
	}
}
