package postgres

import (
	"context"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const (
	logEndSQL = `CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_lsn() END`

	// A replica that has caught up keeps its last lag for a while.
	replicasSQL = `SELECT pid, state IS NULL, CASE WHEN behind > 0 THEN extract(epoch FROM replay_lag) END, behind
		FROM pg_catalog.pg_stat_replication, pg_catalog.pg_wal_lsn_diff(` + logEndSQL + `, replay_lsn) behind ORDER BY pid`

	// A slot that a standby copies from its primary is never active there.
	slotsSQL = `SELECT slot_name, active OR j->>'synced' = 'true' AND pg_catalog.pg_is_in_recovery(), j->>'wal_status' = 'lost',
			pg_catalog.pg_wal_lsn_diff(` + logEndSQL + `, restart_lsn)
		FROM pg_catalog.pg_replication_slots s, pg_catalog.to_jsonb(s) j WHERE NOT temporary ORDER BY 1`

	// A standby with nothing to replay is not behind, however old its last transaction is.
	upstreamSQL = `SELECT pg_catalog.pg_is_wal_replay_paused(), EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver),
			CASE WHEN behind > 0 THEN extract(epoch FROM pg_catalog.clock_timestamp() - pg_catalog.pg_last_xact_replay_timestamp()) END, behind
		FROM pg_catalog.pg_wal_lsn_diff(pg_catalog.pg_last_wal_receive_lsn(), pg_catalog.pg_last_wal_replay_lsn()) behind
		WHERE pg_catalog.pg_is_in_recovery() AND pg_catalog.pg_last_wal_receive_lsn() IS NOT NULL`

	failingArchiveSQL = `SELECT FROM pg_catalog.pg_stat_archiver WHERE last_failed_time > coalesce(last_archived_time, '-infinity')
		AND pg_catalog.current_setting('archive_mode') <> 'off'`
)

func (c *conn) replication(ctx context.Context, _ engine.Scope) (found engine.Reading[engine.Stream], err error) {
	err = c.measure(ctx,
		each(replicasSQL, func(r record) {
			if r.bool(1) {
				found.Miss(c.statisticsGap("how far the replicas are behind"))
			} else {
				found.Add(engine.Stream{Kind: engine.Replica, Name: "in session " + r.text(0), Lag: r.seconds(2), Bytes: r.int(3)})
			}
		}),
		each(slotsSQL, func(r record) { found.Add(slotOf(r)) }),
		each(upstreamSQL, func(r record) { found.Add(upstreamOf(r)) }),
		each(failingArchiveSQL, func(record) { found.Add(engine.Stream{Kind: engine.Archive, Stopped: "fails"}) }),
	)
	return found, err
}

func slotOf(r record) engine.Stream {
	slot := engine.Stream{Kind: engine.Slot, Name: r.text(0), Bytes: r.int(3)}
	switch active, lost := r.bool(1), r.bool(2); {
	case lost:
		slot.Stopped = "has lost the log that it needs"
	case !active:
		slot.Stopped = "has no consumer"
	default:
		return slot
	}
	slot.SQL = "SELECT pg_drop_replication_slot(" + sqltext.Literal(slot.Name) + ")"
	return slot
}

func upstreamOf(r record) engine.Stream {
	upstream := engine.Stream{Kind: engine.Upstream, Lag: r.seconds(2), Bytes: r.int(3)}
	switch paused, connected := r.bool(0), r.bool(1); {
	case paused:
		upstream.Stopped = "is paused"
		upstream.SQL = "SELECT pg_wal_replay_resume()"
	case !connected:
		upstream.Stopped = "has lost its primary"
	}
	return upstream
}
