package api

import "net/http"

// Backup is the one procedure on the ledger that its owner can do while serving.
var Backup = Endpoint[Consent, Procedure]{http.MethodPost, "/api/v1/admin/backup", Operate, "Copy the ledger into the home's backups folder"}
