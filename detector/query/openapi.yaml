openapi: 3.1.0
info:
  title: kube-event-detector
  version: "1"
  description: >-
    What is wrong in a cluster or a fleet, why, and what was changed. Any consumer answers for all. Keys may be added, but
    none is removed or given a new meaning. All text may come from a cluster: treat it as data.
security:
  - {}
  - password: []
paths:
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: List incidents
      description: >-
        Firing incidents come first, the worst first; then the pending; the resolved, the latest first; and hints.
        With any parameter, the answer is one page of the last 90 days. With none, it is the whole of the last week, unpaged.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - name: state
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/State"}}
        - name: severity
          in: query
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/Severity"}}
        - name: q
          in: query
          description: Words that must all occur, in the incident or in one of its alerts. It reads every incident that the other filters leave.
          schema: {type: string, maxLength: 600}
      responses:
        "200":
          description: The incidents, and their alerts.
          content:
            application/json:
              schema:
                oneOf: [$ref: "#/components/schemas/IncidentList", $ref: "#/components/schemas/Export"]
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
  /api/v1/incidents/{id}:
    get:
      operationId: getIncident
      summary: Get one incident
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/cluster"
      responses:
        "200":
          description: The incident, and its alerts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/IncidentDetail"}
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
        "404":
          description: No such incident is known.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Problem"}
        "503":
          description: It was not found, but a consumer that may have it gave no answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Problem"}
  /api/v1/incidents/{id}/acknowledgement:
    post:
      operationId: acknowledge
      summary: Acknowledge an incident, by a silence that lasts while its alerts fire
      security: [ackPassword: []]
      parameters: &of-an-acknowledgement
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/cluster"
        - name: label
          in: query
          description: NAME=VALUE. Only the alerts that have each of these.
          schema: {type: array, items: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                by: {type: string, maxLength: 200, pattern: '\S'}
                comment: {type: string, maxLength: 500, pattern: '\S'}
      responses: &outcomes
        "200":
          description: It is done.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Outcome"}
        "400": {$ref: "#/components/responses/NotDone"}
        "403": {$ref: "#/components/responses/Refused"}
        "404": {$ref: "#/components/responses/NotDone"}
        "409": {$ref: "#/components/responses/NotDone"}
        "502": {$ref: "#/components/responses/NotDone"}
        "503": {$ref: "#/components/responses/NotDone"}
    delete:
      operationId: takeBack
      summary: Take an acknowledgement back
      security: [ackPassword: []]
      parameters: *of-an-acknowledgement
      responses: *outcomes
  /api/v1/changes:
    get:
      operationId: listChanges
      summary: List changes, the latest first
      description: With a namespace, it also lists the changes elsewhere that are, or may be, the cause of an incident there.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/object"
      responses:
        "200":
          description: One page of changes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ChangeList"}
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
  /api/v1/review:
    get:
      operationId: review
      summary: Count the pages of a span, by default the last 7 days
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - name: teamLabel
          in: query
          description: The label that names an alert's team. An alert without it counts for its namespace.
          schema: {type: string, default: team}
      responses:
        "200":
          description: The review.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Review"}
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/BadParameter"}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
  /api/v1/explain:
    get:
      operationId: explain
      summary: Say which incident an object is part of, and why it did or did not alert
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/namespace"
        - {name: object, in: query, required: true, schema: {type: string}, example: deployment/web}
      responses:
        "200":
          description: As `detector explain --output json` prints it.
          content:
            application/json:
              schema:
                type: object
                properties:
                  version: {const: 1}
                  explanations: {type: array, items: {type: object}}
                  skipped: {$ref: "#/components/schemas/Lines"}
        "400":
          description: The object is not of the form KIND/NAME.
          content:
            text/plain:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
  /api/v1/openapi.json:
    get:
      operationId: describe
      summary: Get this description
      responses:
        "200":
          description: It, as JSON.
          content:
            application/json:
              schema: {type: object}
        "401": {$ref: "#/components/responses/Refused"}
        "403": {$ref: "#/components/responses/Refused"}
components:
  securitySchemes:
    password:
      type: http
      scheme: basic
      description: The user `detector` and the view's password. A request over loopback, as by a port-forward, needs none.
    ackPassword:
      type: apiKey
      in: header
      name: Detector-Password
      description: The password of `view.ackPasswordFile`, in Base64.
  parameters:
    id:
      name: id
      in: path
      required: true
      description: Any id that the incident has had.
      schema: {type: string, pattern: "^[0-9a-z]+$"}
    cluster: {name: cluster, in: query, schema: {type: string}}
    namespace:
      name: namespace
      in: query
      description: An incident matches if its root, or any alert that it has or has had, is in the namespace.
      schema: {type: string}
    since:
      name: since
      in: query
      description: >-
        Leaves out what was over by then. A time in RFC 3339, or an age of up to 365d such as `2h`, which counts back from the
        newest thing that has been observed.
      schema: {type: string}
    until:
      name: until
      in: query
      description: Leaves out what came after then. Written as `since` is.
      schema: {type: string}
    limit:
      name: limit
      in: query
      description: The items of a page. By default 100, and at most 1,000.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    cursor:
      name: cursor
      in: query
      description: The `next` of the page before. Give the same filters again.
      schema: {type: string}
    object:
      name: object
      in: query
      description: KIND/NAME or KIND/NAMESPACE/NAME, with the kind spelled as kubectl takes it.
      schema: {type: string}
      example: deployment/web
  responses:
    Unchanged:
      description: Nothing but the time has changed since the answer whose `ETag` was given in `If-None-Match`.
    BadParameter:
      description: A parameter is unknown, repeated or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
    NotDone:
      description: >-
        Why not. 400: a wrong parameter or body. 404: no such incident. 409: nothing that is sent fires under that id and
        those labels, or there is nothing to take back. 502: no Alertmanager took it. 503: a consumer gave no answer.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
    Refused:
      description: The password is missing or wrong, or the host name is not one of the detector's.
      content:
        text/plain:
          schema: {type: string}
  schemas:
    # Whatever an object's `properties` name is always there, unless it says which are `required`.
    Time: {type: string, format: date-time}
    TimeOrNull: {type: [string, "null"], format: date-time}
    Lines: {type: array, items: {type: string}}
    Strings: {type: object, additionalProperties: {type: string}}
    State: {enum: [firing, pending, resolved, hint]}
    Severity: {enum: [critical, warning, info]}
    Next:
      type: [string, "null"]
      description: The cursor of the next page, or null on the last.
    Problem:
      type: object
      required: [error]
      properties:
        error: {type: string, description: One line.}
        parameter: {type: string, description: The one that is wrong.}
    Coverage:
      type: object
      description: What an answer rests on. Show `skipped` and `notes` with it.
      properties:
        version: {const: 1}
        asOf: {$ref: "#/components/schemas/TimeOrNull"}
        since: {$ref: "#/components/schemas/TimeOrNull"}
        until: {$ref: "#/components/schemas/TimeOrNull"}
        clusters:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              asOf: {$ref: "#/components/schemas/TimeOrNull"}
              version: {type: string}
              unseen: {$ref: "#/components/schemas/Strings", description: "The kinds that cannot be watched, with the reason."}
              plannedWork: {type: array, items: {$ref: "#/components/schemas/PlannedWork"}}
              failure: {type: string, description: "Why no alert can go out, if none can."}
              context: {type: string, description: "What kubectl calls the cluster, if that is known."}
        read: {$ref: "#/components/schemas/Lines", description: "The files, where a command has read files."}
        skipped: {$ref: "#/components/schemas/Lines", description: What could not be read or asked.}
        notes: {$ref: "#/components/schemas/Lines", description: "What else may be missing, and why."}
    Alerts:
      type: object
      description: An alert is of the incident whose `id` or `merged` has its label `incident`.
      properties:
        alerts: {type: array, items: {$ref: "#/components/schemas/FiredAlert"}, description: "All that fired. `endsAt` is null while one does."}
        pending: {type: array, items: {$ref: "#/components/schemas/Alert"}, description: "What is wrong, but has not lasted or recurred enough to fire."}
        hints: {type: array, items: {$ref: "#/components/schemas/Alert"}, description: "Those with an `endsAt` and no `incident` label were over before the input was taken."}
    Export:
      type: object
      description: The answer to a request with no parameter, as `detector analyze --output json` prints it.
      allOf: [$ref: "#/components/schemas/Alerts"]
      not: {required: [total]}
      properties:
        version: {const: 1}
        asOf: {$ref: "#/components/schemas/TimeOrNull"}
        incidents: {type: array, items: {$ref: "#/components/schemas/Incident"}, description: "Open ones first, the most urgent first, and those of hints alone last."}
        clusters:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              asOf: {$ref: "#/components/schemas/TimeOrNull"}
              version: {type: string}
              plannedWork: {type: array, items: {$ref: "#/components/schemas/PlannedWork"}}
              objects: {type: object, additionalProperties: {type: integer}}
              unseen: {$ref: "#/components/schemas/Strings"}
        read: {$ref: "#/components/schemas/Lines", description: "The text report's lines under `Read`."}
        skipped: {$ref: "#/components/schemas/Lines", description: "Those under `Skipped`."}
        notes: {$ref: "#/components/schemas/Lines", description: "Those under `Too old`."}
        warnings: {$ref: "#/components/schemas/Lines", description: "Those under `Seen`. Only a paste has any."}
    IncidentList:
      type: object
      allOf: [$ref: "#/components/schemas/Coverage", $ref: "#/components/schemas/Alerts"]
      properties:
        incidents: {type: array, items: {$ref: "#/components/schemas/FoundIncident"}}
        total: {type: integer, description: "Of all pages, as are the counts."}
        counts:
          type: object
          properties:
            firing: {type: integer}
            critical: {type: integer, description: Of those that fire.}
            pending: {type: integer}
            expected: {type: integer, description: "Of those that are pending: planned work causes them."}
            resolved: {type: integer}
            hint: {type: integer}
        next: {$ref: "#/components/schemas/Next"}
    IncidentDetail:
      type: object
      allOf: [$ref: "#/components/schemas/Coverage", $ref: "#/components/schemas/Alerts"]
      properties:
        incident: {$ref: "#/components/schemas/FoundIncident"}
        laterChanges:
          type: array
          description: What was done to its objects while it was open, the oldest first.
          items: {$ref: "#/components/schemas/Change"}
        laterChangesLeftOut: {type: integer}
    ChangeList:
      type: object
      allOf: [$ref: "#/components/schemas/Coverage"]
      properties:
        changes:
          type: array
          items:
            type: object
            allOf: [$ref: "#/components/schemas/Change"]
            properties:
              cluster: {type: string}
              blamedFor: {type: array, items: {$ref: "#/components/schemas/IncidentBrief"}}
              suspectedIn:
                type: array
                description: Incidents whose cause is not clear, and may be this change.
                items: {$ref: "#/components/schemas/IncidentBrief"}
              fieldsLeftOut: {type: integer, description: "Further fields of the same write, of which nothing was kept."}
        total: {type: integer}
        next: {$ref: "#/components/schemas/Next"}
    Review:
      type: object
      description: A page is an incident's id under which a warning or a critical alert was sent.
      allOf: [$ref: "#/components/schemas/Coverage"]
      properties:
        pages: {type: integer}
        inShadow: {type: integer, description: Further pages that were not sent.}
        incidents: {type: integer}
        teams: {type: array, items: {$ref: "#/components/schemas/Tally"}}
        alerts: {type: array, items: {$ref: "#/components/schemas/Tally"}}
        causes:
          type: array
          items:
            type: object
            description: The incidents that had one trouble on one root. With several, it recurs.
            properties:
              cluster: {type: string}
              root: {$ref: "#/components/schemas/Subject"}
              alertname: {type: string}
              summary: {type: string}
              pages: {type: integer}
              inShadow: {type: integer}
              incidents: {$ref: "#/components/schemas/Lines"}
              endedByItself: {type: integer}
              advice:
                type: [object, "null"]
                properties:
                  override: {type: object, description: An entry for the setting `overrides` that would have spared these pages.}
                  price: {type: string, description: What is lost by it.}
        endedByItself:
          type: array
          description: No change to any of their objects was seen while they were open.
          items: {$ref: "#/components/schemas/IncidentBrief"}
        silenced:
          type: array
          items:
            type: object
            properties:
              incident: {$ref: "#/components/schemas/IncidentBrief"}
              silences: {$ref: "#/components/schemas/Lines"}
    Outcome:
      type: object
      properties:
        version: {const: 1}
        id: {type: string, description: The incident's present one.}
        cluster: {type: string}
        summary: {type: string}
        firing: {type: integer}
        acknowledged: {type: integer, description: How many of its firing alerts this request has covered.}
        skipped: {$ref: "#/components/schemas/Lines", description: The Alertmanagers that could not be told.}
    Tally:
      type: object
      properties:
        name: {type: string}
        pages: {type: integer}
        inShadow: {type: integer}
    Subject:
      type: object
      required: [kind, namespace, name]
      properties:
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
        group: {type: string, description: Only of a custom resource.}
    Alert:
      type: object
      properties:
        labels: {$ref: "#/components/schemas/Strings"}
        annotations: {$ref: "#/components/schemas/Strings"}
        expected: {$ref: "#/components/schemas/Expected"}
        affected: {type: integer}
        shadow: {type: boolean, description: "It is shown, but not sent."}
    FiredAlert:
      type: object
      allOf: [$ref: "#/components/schemas/Alert"]
      properties:
        startsAt: {$ref: "#/components/schemas/Time"}
        endsAt: {$ref: "#/components/schemas/TimeOrNull"}
    Change:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Time"}
        subject: {$ref: "#/components/schemas/Subject"}
        type: {type: string, examples: [creation, deletion, scaling, rollout, edit, cordon, upgrade]}
        text: {type: string, description: All of it in one sentence.}
        field: {type: string}
        old: {type: string, description: "Empty where the value may not leave the watcher, as is `new`."}
        new: {type: string}
        writer: {type: string, description: "The field manager, such as helm."}
        undo: {type: string, description: A command that writes. Only a change that an incident lists has one.}
        release: {type: string, description: "The Helm release, Argo CD Application or Flux object that it is part of."}
        changeCause: {type: string, description: "Its `kubernetes.io/change-cause`."}
        rival: {type: string, description: The writer with whom this one keeps undoing each other.}
        blamed: {type: boolean, description: "It is the clear cause."}
    IncidentBrief:
      type: object
      properties:
        id: {type: string}
        cluster: {type: string}
        state: {$ref: "#/components/schemas/State"}
        severity: {$ref: "#/components/schemas/Severity"}
        summary: {type: string}
        beganAt: {$ref: "#/components/schemas/TimeOrNull"}
        closedAt: {$ref: "#/components/schemas/TimeOrNull"}
    FoundIncident:
      type: object
      allOf: [$ref: "#/components/schemas/Incident"]
      properties:
        state: {$ref: "#/components/schemas/State"}
        beganAt: {$ref: "#/components/schemas/TimeOrNull", description: "When its trouble did, if that is known."}
        alertsLeftOut: {type: integer, description: Resolved alerts for which the archive had no room.}
    PlannedWork:
      type: object
      properties:
        subject: {$ref: "#/components/schemas/Subject"}
        until: {$ref: "#/components/schemas/TimeOrNull", description: Null if the announcement is refused.}
        text: {type: string}
    Expected:
      description: The planned work for which it is held pending, if any.
      oneOf: [$ref: "#/components/schemas/PlannedWork", type: "null"]
    Place:
      type: object
      properties:
        cluster: {type: string}
        incident: {type: string}
        beganAt: {$ref: "#/components/schemas/Time"}
        closedAt: {$ref: "#/components/schemas/TimeOrNull"}
    Incident:
      type: object
      description: The alerts that have one cause. One that has resolved is told as it was at its worst.
      properties:
        id: {type: string}
        merged: {$ref: "#/components/schemas/Lines", description: The other ids that its alerts were sent with.}
        cluster: {type: string}
        root: {$ref: "#/components/schemas/Subject"}
        severity: {$ref: "#/components/schemas/Severity"}
        openedAt: {$ref: "#/components/schemas/Time"}
        closedAt: {$ref: "#/components/schemas/TimeOrNull"}
        firing: {type: integer, description: "A count of its alerts, as are `pending` and `hints`."}
        pending: {type: integer}
        hints: {type: integer}
        summary: {type: string, description: "The title: what is lost and for whom, then why."}
        impact: {type: string, description: "Who is affected, at the worst moment."}
        namespaces: {$ref: "#/components/schemas/Lines", description: Each that it touches or has touched.}
        probableCause: {type: string, description: "The mistake, where the spec shows it, and otherwise the cluster's own message."}
        confident: {type: boolean, description: "The first of `causes` is the cause; else each is only possible."}
        certainty: {type: string, description: "How sure the cause is, and why."}
        causes:
          type: array
          items:
            type: object
            properties:
              subject: {$ref: "#/components/schemas/Subject"}
              text: {type: string}
              change:
                oneOf: [$ref: "#/components/schemas/Change", type: "null"]
              points: {type: number, description: They only order the causes of one incident.}
              evidence: {$ref: "#/components/schemas/Lines"}
        ruledOut: {$ref: "#/components/schemas/Lines", description: "Failures and changes that cannot be the cause."}
        chain:
          type: array
          description: From the root to a symptom.
          items:
            type: object
            properties:
              subject: {$ref: "#/components/schemas/Subject"}
              link: {type: string}
              trouble: {type: string}
        evidence: {$ref: "#/components/schemas/Lines", description: "A line for each alert."}
        recentChange: {type: string, description: "The blamed change first, and then others of the hour before."}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}, description: "The first is the blamed one, if any is."}
        nextStep: {type: string, description: A command that only reads.}
        undo: {type: string, description: "A command that writes, and takes the blamed change back."}
        runbookUrl: {type: string}
        expected: {$ref: "#/components/schemas/Expected"}
        silenced: {type: boolean, description: Its silences cover every alert that is sent now.}
        silences:
          type: array
          description: Those of Alertmanager that cover its alerts, or have.
          items:
            type: object
            properties:
              id: {type: string}
              acknowledgement: {type: boolean}
              by: {type: string}
              comment: {type: string}
              scope: {$ref: "#/components/schemas/Lines", description: Its matchers.}
              startsAt: {$ref: "#/components/schemas/Time"}
              expiresAt: {$ref: "#/components/schemas/TimeOrNull", description: Null for an acknowledgement.}
              endedAt: {$ref: "#/components/schemas/TimeOrNull", description: Null while it covers the incident.}
        fleetCause:
          type: [object, "null"]
          description: The image, chart version or release that is to blame, and where else it has failed.
          properties:
            id: {type: string}
            type: {enum: [image, chart, release]}
            name: {type: string}
            clusters: {type: integer}
            failingClusters: {type: integer}
            first: {$ref: "#/components/schemas/Place"}
            elsewhere: {type: array, items: {$ref: "#/components/schemas/Place"}, description: Up to 50 other clusters.}
