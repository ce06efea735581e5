package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"time"

	"fcb/runner/turn"
)

// Job is a message to be sent later: once, or again and again.
type Job struct {
	ID      string
	Session string
	Due     time.Time
	Text    string
	Sender  string
	Route   string
	Owner   bool
	Prompt  string // what Codex gets instead of Text, if there is more to say
	Images  []string
	JobState
}

// JobState is what has been set for a job, and has become of it, besides its message.
type JobState struct {
	Paused    bool `json:"paused,omitempty"`
	Announced bool `json:"announced,omitempty"` // it does not recur, and its chat has been told that it runs now

	// The rest is of a job that recurs.
	Rule     string    `json:"rule,omitempty"`
	Zone     string    `json:"zone,omitempty"`    // that Due was worked out in
	Planned  int64     `json:"planned,omitempty"` // when that was, in Unix seconds
	RunsIn   string    `json:"runsIn,omitempty"`  // a session of its own
	Asked    time.Time `json:"asked,omitzero"`    // when someone asked for a run that has yet to begin
	Last     JobRun    `json:"last,omitzero"`
	Failures int       `json:"failures,omitempty"` // in a row
}

// JobRun is an occurrence of a recurring job.
type JobRun struct {
	Time    time.Time   `json:"time"`
	Status  turn.Status `json:"status"`            // Declined if it was left out
	Reason  string      `json:"reason,omitempty"`  // why it never began, in the chat's language
	Skipped int         `json:"skipped,omitempty"` // occurrences that came while it ran
	Told    bool        `json:"told,omitempty"`    // its chat knows of that
	Before  string      `json:"before,omitempty"`  // the turn that its session had last, when it began
}

// Recurs reports whether a job has a rule.
func (s JobState) Recurs() bool { return s.Rule != "" }

// Running reports whether a job's last run has yet to be found over.
func (s JobState) Running() bool { return s.Last.Status == turn.Running }

// wake is when a job next needs looking at, as the table has it.
func (j Job) wake() int64 {
	switch {
	case j.Running() || !j.Asked.IsZero():
		return 0
	case j.Paused:
		return math.MaxInt64
	}
	return j.Due.UnixMilli()
}

const selectJobs = `SELECT id, session, due, text, sender, route, owner, prompt, images, state FROM jobs `

func scanJob(rows *sql.Rows, j *Job) error { return j.scan(rows.Scan) }

func (j *Job) scan(scan func(...any) error) error {
	var images, state []byte
	if err := scan(&j.ID, &j.Session, millis{&j.Due}, &j.Text, &j.Sender, &j.Route, &j.Owner, &j.Prompt, &images, &state); err != nil {
		return err
	}
	return errors.Join(json.Unmarshal(images, &j.Images), json.Unmarshal(state, &j.JobState))
}

// AddJob stores a job, unless its id is there already.
func (tx *Tx) AddJob(j Job) error {
	images, _ := json.Marshal(j.Images) // strings always encode
	state, err := json.Marshal(j.JobState)
	if err != nil {
		return err
	}
	return tx.Run(`INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		j.ID, j.Session, j.Due.UnixMilli(), j.Text, j.Sender, j.Route, j.Owner, j.Prompt, string(images), string(state), j.wake())
}

// UpdateJob changes a job's due time and state from what they are at the commit. One that is cancelled stays so.
type UpdateJob struct {
	ID     string
	Change func(*Job)
}

// Apply implements Change.
func (u UpdateJob) Apply(tx *Tx) error {
	var j Job
	err := j.scan(tx.QueryRow(selectJobs+`WHERE id = ?`, u.ID).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	u.Change(&j)
	state, err := json.Marshal(j.JobState)
	if err != nil {
		return err
	}
	return tx.Run(`UPDATE jobs SET due = ?, state = ?, wake = ? WHERE id = ?`, j.Due.UnixMilli(), string(state), j.wake(), j.ID)
}

// DeleteJob removes a job.
type DeleteJob struct{ ID string }

// Apply implements Change.
func (d DeleteJob) Apply(tx *Tx) error { return tx.Run(`DELETE FROM jobs WHERE id = ?`, d.ID) }

// Jobs lists a session's jobs by due time.
func (s *Store) Jobs(ctx context.Context, session string) ([]Job, error) {
	return Collect(ctx, s, scanJob, selectJobs+`WHERE session = ? ORDER BY due, rowid`, session)
}

// DueJobs lists all sessions' jobs that are running or asked for, and then in order those that are due by a time.
func (s *Store) DueJobs(ctx context.Context, by time.Time) ([]Job, error) {
	return Collect(ctx, s, scanJob, selectJobs+`WHERE wake <= ? ORDER BY wake, rowid`, by.UnixMilli())
}

// MisplannedJobs lists the recurring jobs whose due time was worked out in another zone, or after a time.
func (s *Store) MisplannedJobs(ctx context.Context, zone string, after time.Time) ([]Job, error) {
	return Collect(ctx, s, scanJob, selectJobs+`WHERE state ->> 'zone' != ? OR state ->> 'planned' > ?`, zone, after.Unix())
}

// JobCounts counts the jobs of each session that has any.
func (s *Store) JobCounts(ctx context.Context) (map[string]int, error) {
	counts := make(map[string]int)
	_, err := Collect(ctx, s, func(rows *sql.Rows, session *string) error {
		var n int
		err := rows.Scan(session, &n)
		counts[*session] = n
		return err
	}, `SELECT session, count(*) FROM jobs GROUP BY session`)
	return counts, err
}

// ForgetCancelledJobs deletes the sessions of recurring jobs that are gone, once no engine has them open.
func (tx *Tx) ForgetCancelledJobs() error {
	return tx.Run(`DELETE FROM sessions WHERE key LIKE '%:job.%' AND owner = ''
		AND NOT EXISTS (SELECT 1 FROM jobs WHERE id > substr(key, -12) AND id < substr(key, -12) || 'g')`)
}
