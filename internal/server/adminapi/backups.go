package adminapi

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/jobs"
	"github.com/tidemark-project/tidemark/internal/jobs/backup"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/server/auth"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/model"
)

const (
	maxBackupRequestBytes = 4 << 10
	// firstSnapshotTimeout is how long a POST waits for the first snapshot, so that it can report an unwritable repository.
	firstSnapshotTimeout = 5 * time.Second
	snapshotPollInterval = 100 * time.Millisecond
	temporalTimeout      = 10 * time.Second
	// tasklistTimeLayout is Tasklist's format for a snapshot's startTime.
	tasklistTimeLayout = "2006-01-02T15:04:05.000-0700"
)

var backupAdapter = httpjson.Adapter{
	Classify: func(err error) (int, string) { return getBackupErrorStatus(err), jobs.DescribeFailure(err) },
	WriteError: func(w http.ResponseWriter, _ *http.Request, failure *httpjson.Error) {
		w.Header().Set("Cache-Control", "no-store")
		httpjson.Write(w, failure.Status, httpjson.ContentTypeJSON, map[string]string{"message": failure.Message})
	},
}

// Backups serves Tasklist's /actuator/backups, which Camunda's backup procedure calls without authentication.
type Backups struct {
	Repository backup.Repository
	Jobs       jobs.Client
	// AllowRemote accepts requests from other machines.
	AllowRemote bool
	Log         *slog.Logger
}

func (b *Backups) Mount(mux *http.ServeMux) {
	mux.Handle("POST /actuator/backups", b.restrictAccess(backupAdapter.HandleJSON(b.createBackup)))
	mux.Handle("GET /actuator/backups", b.restrictAccess(backupAdapter.HandleJSON(b.listBackups)))
	mux.Handle("GET /actuator/backups/{id}", b.restrictAccess(backupAdapter.HandleJSON(b.getBackup)))
	mux.Handle("DELETE /actuator/backups/{id}", b.restrictAccess(backupAdapter.Handle(b.deleteBackup)))
}

func (b *Backups) restrictAccess(next http.Handler) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkBackupAccess(r, b.AllowRemote); err != nil {
			backupAdapter.Fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	}), maxBackupRequestBytes)
}

func getBackupErrorStatus(err error) int {
	_, nonRetryable := errors.AsType[model.NonRetryableError](err)
	_, workflowFailed := errors.AsType[*temporal.WorkflowExecutionError](err)
	switch {
	case errors.Is(err, backup.ErrInvalidID):
		return http.StatusBadRequest
	case errors.Is(err, backup.ErrNotFound) || errors.Is(err, backup.ErrNoRepository):
		return http.StatusNotFound
	case errors.Is(err, backup.ErrInProgress):
		return http.StatusConflict
	case nonRetryable || workflowFailed:
		return http.StatusInternalServerError
	}
	return http.StatusBadGateway
}

func (b *Backups) createBackup(r *http.Request) (any, error) {
	var body struct {
		BackupID jsontext.Value `json:"backupId"` // A number, which may be quoted.
	}
	if err := jsoncodec.Read(r.Body, &body, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf(`%w: send a body such as {"backupId": 123}`, backup.ErrInvalidID)
	}
	id, err := backup.ParseID(strings.Trim(string(body.BackupID), `"`))
	if err != nil {
		return nil, err
	}
	if err := b.Repository.ValidateNewBackup(r.Context(), id); err != nil {
		return nil, err
	}
	if err := backup.Start(r.Context(), b.Jobs, model.BackupInput{BackupID: id, Repository: b.Repository.Name}); err != nil {
		return nil, err
	}
	b.Log.Info("started a backup", "backupId", id, "caller", r.RemoteAddr)
	response := map[string][]string{"scheduledSnapshots": b.Repository.SnapshotNames(id)}
	return response, b.waitForFirstSnapshot(r.Context(), id)
}

// waitForFirstSnapshot returns the workflow's error if it ends before it has created a snapshot.
func (b *Backups) waitForFirstSnapshot(ctx context.Context, id int64) error {
	ctx, cancel := context.WithTimeout(ctx, firstSnapshotTimeout)
	defer cancel()
	workflowID := b.Jobs.Prefix.BackupWorkflowID(id)
	err := concurrency.Poll(ctx, snapshotPollInterval, func() (bool, error) {
		if running, err := b.Jobs.IsRunning(ctx, workflowID); err == nil && !running {
			return true, b.Jobs.WaitForResult(ctx, workflowID, nil)
		}
		_, err := b.Repository.Get(ctx, id)
		return err == nil, nil
	})
	if ctx.Err() != nil {
		return nil // The workflow is waiting for another backup or for the archiver.
	}
	return err
}

func (b *Backups) getBackup(r *http.Request) (any, error) {
	id, err := backup.ParseID(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	stored, err := b.Repository.Get(r.Context(), id)
	if errors.Is(err, backup.ErrNotFound) || err == nil && stored.State == backup.StateIncomplete {
		stored, err = b.resolveUnfinishedBackup(r.Context(), id)
	}
	return newBackupResponse(stored), err
}

// resolveUnfinishedBackup reports a missing or incomplete backup as in progress if its workflow is open: it may be waiting or paused.
func (b *Backups) resolveUnfinishedBackup(ctx context.Context, id int64) (backup.Backup, error) {
	temporalCtx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	running, err := b.Jobs.IsRunning(temporalCtx, b.Jobs.Prefix.BackupWorkflowID(id))
	if err != nil {
		return backup.Backup{}, fmt.Errorf("reach Temporal: %w", err)
	}
	stored, err := b.Repository.Get(ctx, id) // Read again, because the workflow may have just ended.
	if running && (errors.Is(err, backup.ErrNotFound) || stored.State == backup.StateIncomplete) {
		return backup.Backup{ID: id, State: backup.StateInProgress, Snapshots: stored.Snapshots}, nil
	}
	return stored, err
}

func (b *Backups) listBackups(r *http.Request) (any, error) {
	backups, err := b.Repository.List(r.Context())
	responses := []backupResponse{}
	for _, stored := range backups {
		responses = append(responses, newBackupResponse(stored))
	}
	return responses, err
}

func (b *Backups) deleteBackup(w http.ResponseWriter, r *http.Request) error {
	id, err := backup.ParseID(r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := b.Repository.Delete(r.Context(), id); err != nil {
		return err
	}
	b.Log.Info("deleted a backup", "backupId", id, "caller", r.RemoteAddr)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// backupResponse is a backup in Tasklist's format.
type backupResponse struct {
	BackupID      int64            `json:"backupId"`
	State         backup.State     `json:"state"`
	FailureReason *string          `json:"failureReason"`
	Details       []snapshotDetail `json:"details"`
}

type snapshotDetail struct {
	SnapshotName string   `json:"snapshotName"`
	State        string   `json:"state"`
	StartTime    string   `json:"startTime"`
	Failures     []string `json:"failures"`
}

func newBackupResponse(stored backup.Backup) backupResponse {
	response := backupResponse{BackupID: stored.ID, State: stored.State, Details: []snapshotDetail{}}
	if stored.FailureReason != "" {
		response.FailureReason = &stored.FailureReason
	}
	for _, snapshot := range stored.Snapshots {
		response.Details = append(response.Details, snapshotDetail{snapshot.Name, snapshot.State, snapshot.StartTime.Format(tasklistTimeLayout), snapshot.FailureReasons()})
	}
	return response
}

var (
	errRemote      = httpjson.Errorf(http.StatusForbidden, "/actuator/backups has no sign-in, so it serves only direct requests for localhost: set tidemark.backup.allowRemote to open it to the network")
	errCrossOrigin = httpjson.Errorf(http.StatusForbidden, "/actuator/backups does not accept requests with an Origin header")

	// The rest of 127.0.0.0/8 is excluded, because a service mesh forwards other pods' requests from there.
	loopbackHosts = []string{"localhost", "127.0.0.1", "::1"}
)

// checkBackupAccess rejects browser requests and, unless allowRemote is set, remote ones. A proxy on this machine
// connects from loopback too, so the request must also have a loopback Host and no proxy header.
func checkBackupAccess(r *http.Request, allowRemote bool) error {
	if r.Header.Get("Origin") != "" {
		return errCrossOrigin
	}
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if allowRemote || slices.Contains(loopbackHosts, peer) && slices.Contains(loopbackHosts, host) && !auth.IsProxied(r) {
		return nil
	}
	return errRemote
}
