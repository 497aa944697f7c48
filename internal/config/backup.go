package config

import (
	"strconv"
	"strings"
)

// Backup configures the snapshot repository and access to the backup endpoint.
type Backup struct {
	RepositoryName string
	// AllowRemote permits remote requests to /actuator/backups, which has no authentication.
	AllowRemote bool
}

const allowRemoteKey = "tidemark.backup.allowRemote"

func (b *Backup) bindSettings() []setting {
	return []setting{
		newSetting(tasklistKeys+"backup.repositoryName", bindValue(&b.RepositoryName, parseLine)),
		newSetting(allowRemoteKey, bindValue(&b.AllowRemote, parseBool)),
	}
}

func (d *draft) validateBackup(r *reader) {
	const remedy = "set management.server.port to a port that only operators can reach"
	switch port := d.Web.Management.Port; {
	case !d.Backup.AllowRemote:
	case port == 0:
		r.rejectKey(allowRemoteKey, "would let any client of the web app delete backups: %s", remedy)
	case d.WebappEnabled && strings.HasSuffix(d.Web.Listen, ":"+strconv.Itoa(port)):
		// Tasklist 8.5 serves the endpoint on the web port, so this may be intentional.
		r.addNotice("Any client of the web app can delete backups, since %s is true and the management port is the web port: %s", r.formatLabel(allowRemoteKey), remedy)
	}
}
