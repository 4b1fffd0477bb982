components:
  schemas:
    Account:
      additionalProperties: false
      properties:
        entities:
          items:
            type: string
          type:
            - array
            - "null"
        held:
          enum:
            - rate_limited
            - needs_login
            - unavailable
          type: string
        max_runs:
          description: As this host has it configured; null for no limit.
          format: int64
          type:
            - integer
            - "null"
        name:
          type: string
        reason:
          type: string
        retry_at:
          description: When one run may try again.
          format: date-time
          type: string
        runs:
          description: Under way, across the fleet.
          format: int64
          type: integer
        since:
          format: date-time
          type: string
        waiting:
          description: The entities that wait for a run, in order.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - name
        - entities
        - runs
        - max_runs
        - waiting
      type: object
    Accounts:
      additionalProperties: false
      properties:
        accounts:
          items:
            $ref: "#/components/schemas/Account"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - accounts
      type: object
    Acknowledgement:
      additionalProperties: false
      properties:
        ids:
          description: "Default: all that fire now."
          items:
            type: string
          type:
            - array
            - "null"
      type: object
    Alert:
      additionalProperties: false
      properties:
        acknowledged_by:
          description: It is not repeated, and its recovery is still told.
          type: string
        cause:
          description: What it follows from, if that is known. It then starts no alert of its own.
          type: string
        entity:
          type: string
        host:
          type: string
        id:
          description: The same for as long as the same thing is wrong.
          type: string
        kind:
          description: Such as capability_down or host_down.
          type: string
        notified_at:
          description: When a receiver last took it.
          format: date-time
          type:
            - string
            - "null"
        silenced_by:
          description: The id of a silence that matches it.
          type: string
        since:
          format: date-time
          type: string
        subject:
          description: A capability, a queue, an account or a schedule, if the kind has one.
          type: string
        summary:
          type: string
      required:
        - since
        - notified_at
        - id
        - kind
        - summary
      type: object
    Alerts:
      additionalProperties: false
      properties:
        alerts:
          items:
            $ref: "#/components/schemas/Alert"
          type:
            - array
            - "null"
        receivers:
          items:
            $ref: "#/components/schemas/Receiver"
          type:
            - array
            - "null"
        reported_at:
          description: Where the next scheduled report starts.
          format: date-time
          type: string
        sender:
          description: The host that keeps and sends them now.
          type: string
        silences:
          items:
            $ref: "#/components/schemas/Silence"
          type:
            - array
            - "null"
      required:
        - alerts
        - silences
        - sender
        - receivers
      type: object
    Application:
      additionalProperties: false
      properties:
        digest:
          description: "From a dry run: refuse if the difference is no longer that one."
          type: string
        dir:
          description: Where its relative paths start on the hosts. Without it they are refused.
          maxLength: 4096
          pattern: ^/
          type: string
        dry_run:
          type: boolean
        file:
          description: Its name, for messages.
          maxLength: 4096
          type: string
        prune:
          description: Remove the applied specs that it does not have.
          type: boolean
        text:
          description: YAML or JSON, with entities and perhaps defaults.
          type: string
      required:
        - text
      type: object
    Approval:
      additionalProperties: false
      properties:
        action: {}
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        created_at:
          format: date-time
          type: string
        decider:
          description: Absent where the policy decided.
          type: string
        digest:
          description: SHA-256 of the action as RFC 8785 writes it.
          type: string
        entity:
          type: string
        expires_at:
          format: date-time
          type: string
        id:
          type: string
        plan:
          $ref: "#/components/schemas/PlanProgress"
          description: Set if it is a file plan.
        preview:
          description: The entity's own words, or Rig's dry run of a file plan.
          type: string
        reason:
          type: string
        state:
          enum:
            - pending
            - approved
            - denied
            - revoked
            - expired
            - redeemed
          type: string
        task:
          description: Whose budget it is charged to.
          type: string
        trace:
          type: string
        type:
          type: string
      required:
        - id
        - entity
        - state
        - action
        - digest
        - trace
        - created_at
        - expires_at
      type: object
    Approvals:
      additionalProperties: false
      properties:
        approvals:
          items:
            $ref: "#/components/schemas/Approval"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - approvals
      type: object
    Attachment:
      additionalProperties: false
      properties:
        bytes:
          description: Rig fills it in.
          format: int64
          type: integer
        hash:
          description: SHA-256 in hex, as an upload returns it.
          type: string
        name:
          description: A file's name, without a directory.
          type: string
      required:
        - hash
      type: object
    Audit:
      additionalProperties: false
      properties:
        entries:
          description: That were checked.
          format: int64
          type: integer
        head:
          description: SEQ:HASH of the last entry. Keep it elsewhere, and pass it to a later verification.
          type: string
        problems:
          description: Empty if the chain is whole.
          items:
            type: string
          type:
            - array
            - "null"
        pruned:
          description: Entries before the checkpoint.
          format: int64
          type: integer
      required:
        - entries
        - pruned
        - head
        - problems
      type: object
    Backup:
      additionalProperties: false
      properties:
        at:
          description: It has every write that was acknowledged before then, unless it is stale.
          format: date-time
          type: string
        bytes:
          description: Of the store, before compression.
          format: int64
          type: integer
        file:
          type: string
        format:
          format: int64
          type: integer
        host:
          type: string
        last_event:
          format: date-time
          type: string
        ledger_head:
          description: SEQ:HASH
          type: string
        ledger_problems:
          description: Entries that were edited or are missing, up to 100.
          format: int64
          type: integer
        sha256:
          description: Likewise.
          type: string
        stale:
          type: boolean
        store:
          description: The id of the store's generation.
          type: string
        version:
          description: Of the Rig that made it.
          type: string
      required:
        - file
        - format
        - at
        - host
        - version
        - store
        - stale
        - ledger_head
        - ledger_problems
        - bytes
        - sha256
      type: object
    BadLine:
      additionalProperties: false
      properties:
        line:
          format: int64
          type: integer
        reason:
          type: string
      required:
        - line
        - reason
      type: object
    Bid:
      additionalProperties: false
      properties:
        lease:
          description: "How long the claim lasts unless it is renewed, up to 1d. Default: 5m."
          type: string
        queue:
          type: string
        task:
          description: The id of a certain task, in place of a queue.
          type: string
        wait:
          description: "For a task, up to 5m. Default: none."
          type: string
      type: object
    Budget:
      additionalProperties: false
      properties:
        entity:
          type: string
        limit:
          format: double
          type: number
        per:
          type: string
        resets_at:
          format: date-time
          type: string
        unit:
          type: string
        used:
          description: Reserved, spent, or in escrow for workflows.
          format: double
          type: number
      required:
        - entity
        - unit
        - limit
        - used
      type: object
    Budgets:
      additionalProperties: false
      properties:
        budgets:
          items:
            $ref: "#/components/schemas/Budget"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - budgets
      type: object
    Capabilities:
      additionalProperties: false
      properties:
        capabilities:
          items:
            $ref: "#/components/schemas/Capability"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        silent:
          description: The hosts that did not answer, whose items are missing.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - capabilities
      type: object
    Capability:
      additionalProperties: false
      properties:
        blocked:
          description: Its cause is due, and so is alerted on in its place.
          type: boolean
        cause:
          description: "In the same form: the root cause, if this is down and one that it depends on is down or paused."
          type: string
        configured:
          description: Its command, secrets and endpoint are present. Null while its host is silent.
          type:
            - boolean
            - "null"
        due:
          description: False only while its entity is stopped on purpose, or no work that would prove it is overdue.
          type: boolean
        entity:
          description: Empty for the host's own.
          type: string
        evidence:
          description: What the last proof was.
          type: string
        host:
          type: string
        last_proof:
          format: date-time
          type:
            - string
            - "null"
        name:
          type: string
        needs:
          description: The capabilities that it depends on, each as ENTITY/NAME, or /NAME for its host's.
          items:
            type: string
          type:
            - array
            - "null"
        probed:
          description: Rig proves it; otherwise the agent reports proof.
          type: boolean
        reason:
          type: string
        source:
          description: Where its proof comes from.
          enum:
            - agent
            - probe
            - challenge
            - schedule
            - work
            - host
          type: string
        state:
          enum:
            - unproven
            - proven
            - failing
            - stale
            - idle
            - paused
          type: string
        up:
          description: The state is proven.
          type: boolean
        within:
          type: string
      required:
        - host
        - entity
        - name
        - state
        - up
        - due
        - configured
        - source
        - blocked
        - within
        - probed
        - last_proof
        - reason
      type: object
    Change:
      additionalProperties: false
      properties:
        key:
          type: string
        new:
          type: string
        old:
          type: string
      required:
        - key
        - old
        - new
      type: object
    Claim:
      additionalProperties: false
      properties:
        claim:
          type: string
        task:
          $ref: "#/components/schemas/Task"
      required:
        - task
        - claim
      type: object
    Completion:
      additionalProperties: false
      properties:
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        claim:
          type: string
        result:
          description: Any JSON.
      required:
        - claim
      type: object
    Consolidated:
      additionalProperties: false
      properties:
        episodes:
          format: int64
          type: integer
        facts:
          format: int64
          type: integer
        more:
          description: Ask again for the rest.
          type: boolean
        notice:
          description: Why the configured model was not used.
          type: string
        summaries:
          format: int64
          type: integer
      required:
        - episodes
        - summaries
        - facts
        - more
      type: object
    Consolidation:
      additionalProperties: false
      properties:
        entity:
          description: An entity's token implies it.
          type: string
        older_than:
          description: "Take every episode that happened this long ago. Default: those that are due."
          type: string
      type: object
    Context:
      additionalProperties: false
      properties:
        included:
          description: The ids of the memories in the text, in its order.
          items:
            type: string
          type:
            - array
            - "null"
        mode:
          description: lexical or hybrid. Absent without a query.
          type: string
        notice:
          description: Why it was lexical although embeddings are configured.
          type: string
        omitted:
          description: How many were left out for lack of room.
          format: int64
          type: integer
        text:
          type: string
      required:
        - text
        - included
        - omitted
      type: object
    Correction:
      additionalProperties: false
      properties:
        author:
          type: string
        confidence:
          format: double
          type: number
        importance:
          format: double
          type: number
        pinned:
          type: boolean
        private:
          description: Make it private, with its history and what was derived from it. That cannot be taken back.
          type: boolean
        sources:
          items:
            type: string
          type: array
        tags:
          items:
            type: string
          type: array
        text:
          type: string
      type: object
    Cost:
      additionalProperties: false
      properties:
        reserved:
          format: double
          type: number
        spent:
          format: double
          type: number
        unit:
          type: string
      required:
        - unit
        - spent
        - reserved
      type: object
    Costs:
      additionalProperties: false
      properties:
        costs:
          items:
            $ref: "#/components/schemas/Spend"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - costs
      type: object
    Created:
      additionalProperties: false
      properties:
        id:
          type: string
      required:
        - id
      type: object
    Departure:
      additionalProperties: false
      properties:
        alone:
          description: It had not been admitted, and goes on with its embedded store. Otherwise its agents are stopped and rigd exits.
          type: boolean
      required:
        - alone
      type: object
    Diagnosis:
      additionalProperties: false
      properties:
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type:
            - array
            - "null"
        host:
          description: The host that answered.
          type: string
        time:
          description: On its clock, as it answered.
          format: date-time
          type: string
        version:
          description: Of its rigd.
          type: string
      required:
        - findings
        - host
        - version
        - time
      type: object
    Difference:
      additionalProperties: false
      properties:
        action:
          enum:
            - add
            - change
            - remove
          type: string
        changes:
          description: For a new spec, from the defaults.
          items:
            $ref: "#/components/schemas/Change"
          type:
            - array
            - "null"
        name:
          type: string
      required:
        - name
        - action
        - changes
      type: object
    Done:
      additionalProperties: false
      properties:
        ok:
          type: boolean
      required:
        - ok
      type: object
    DryRun:
      additionalProperties: false
      properties:
        host:
          type: string
        preview:
          type: string
        root:
          type: string
        steps:
          description: With every hash filled in.
          items:
            $ref: "#/components/schemas/PlanStep"
          type:
            - array
            - "null"
      required:
        - host
        - root
        - steps
        - preview
      type: object
    Effect:
      additionalProperties: false
      properties:
        action: {}
        at:
          format: date-time
          type: string
        digest:
          type: string
        entity:
          type: string
        id:
          type: string
        operation:
          type: string
        reason:
          type: string
        receipt: {}
        reservation:
          type: string
        state:
          enum:
            - intended
            - done
            - failed
            - unknown
          type: string
        trace:
          type: string
      required:
        - id
        - entity
        - operation
        - state
        - action
        - digest
        - trace
        - at
      type: object
    EffectOutcome:
      additionalProperties: false
      properties:
        reason:
          type: string
        receipt:
          description: Any JSON, such as the other side's answer.
        state:
          description: failed means that it did not happen and never will. After a timeout, say unknown.
          enum:
            - done
            - failed
            - unknown
          type: string
      required:
        - state
      type: object
    Effects:
      additionalProperties: false
      properties:
        effects:
          items:
            $ref: "#/components/schemas/Effect"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - effects
      type: object
    Erasure:
      additionalProperties: false
      properties:
        entity:
          type: string
      required:
        - entity
      type: object
    ErrorDetail:
      additionalProperties: false
      properties:
        location:
          description: Where the error occurred, e.g. 'body.items[3].tags' or 'path.thing-id'
          type: string
        message:
          description: Error message text
          type: string
        value:
          description: The value at the given location
      type: object
    ErrorModel:
      additionalProperties: false
      properties:
        detail:
          description: A human-readable explanation specific to this occurrence of the problem.
          examples:
            - Property foo is required but is missing.
          type: string
        errors:
          description: Optional list of individual error details
          items:
            $ref: "#/components/schemas/ErrorDetail"
          type:
            - array
            - "null"
        instance:
          description: A URI reference that identifies the specific occurrence of the problem.
          examples:
            - https://example.com/error-log/abc123
          format: uri
          type: string
        status:
          description: HTTP status code
          examples:
            - 400
          format: int64
          type: integer
        title:
          description: A short, human-readable summary of the problem type. This value should not change between occurrences of the error.
          examples:
            - Bad Request
          type: string
        type:
          default: about:blank
          description: A URI reference to human-readable documentation for the error.
          examples:
            - https://example.com/errors/example
          format: uri
          type: string
      type: object
    Event:
      additionalProperties: false
      properties:
        actor:
          description: A person, an entity, or rigd.
          type: string
        at:
          format: date-time
          type: string
        data:
          description: An object whose fields depend on the type.
        entity:
          type: string
        host:
          type: string
        id:
          type: string
        run:
          type: string
        trace:
          description: A W3C trace id.
          type: string
        type:
          type: string
      required:
        - id
        - at
        - type
        - entity
        - host
        - actor
        - trace
        - data
      type: object
    Events:
      additionalProperties: false
      properties:
        events:
          items:
            $ref: "#/components/schemas/Event"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        resume_cursor:
          description: After the last page, pass it as cursor to get only later events.
          type: string
        stale:
          description: There is no quorum, so recent changes may be missing.
          type: boolean
      required:
        - events
        - resume_cursor
      type: object
    Exec:
      additionalProperties: false
      properties:
        boot:
          description: The caller's /proc/sys/kernel/random/boot_id, which shows that it is on the daemon's machine.
          type: string
        command:
          items:
            type: string
          maxItems: 1000
          minItems: 1
          type: array
        instance:
          format: int64
          minimum: 0
          type: integer
        terminal:
          description: The caller's TERM, if the command will be on a terminal.
          maxLength: 200
          pattern: ^[!-~]*$
          type: string
      required:
        - command
        - boot
      type: object
    Execution:
      additionalProperties: false
      properties:
        args:
          items:
            type: string
          type:
            - array
            - "null"
        dir:
          type: string
        env:
          items:
            type: string
          type:
            - array
            - "null"
        path:
          type: string
        sandboxed:
          description: It will be in a session of its own, where a terminal cannot suspend it.
          type: boolean
        user:
          $ref: "#/components/schemas/User"
          description: Absent for the daemon's own.
      required:
        - path
        - args
        - env
        - dir
        - sandboxed
      type: object
    Explanation:
      additionalProperties: false
      properties:
        factors:
          items:
            $ref: "#/components/schemas/Signal"
          type:
            - array
            - "null"
        parts:
          items:
            $ref: "#/components/schemas/Signal"
          type:
            - array
            - "null"
      required:
        - parts
        - factors
      type: object
    Failure:
      additionalProperties: false
      properties:
        checkpoint:
          description: Any JSON, for the next attempt.
        claim:
          type: string
        final:
          description: No further attempt is worth making.
          type: boolean
        reason:
          type: string
      required:
        - claim
      type: object
    Finding:
      additionalProperties: false
      properties:
        check:
          type: string
        detail:
          type: string
        host:
          description: Empty unless it is about one host.
          type: string
        remedy:
          type: string
        status:
          enum:
            - ok
            - warn
            - fail
            - unknown
          type: string
      required:
        - host
        - check
        - status
        - detail
      type: object
    Fleet:
      additionalProperties: false
      properties:
        copied:
          description: "While copying: the rows that are done."
          format: int64
          type: integer
        host:
          type: string
        hosts:
          format: int64
          type: integer
        id:
          description: Absent until the host is admitted.
          type: string
        kept:
          description: The file of the embedded store whose data was carried over.
          type: string
        leaving:
          description: The hosts that have begun to leave, and have no vote.
          items:
            type: string
          type:
            - array
            - "null"
        reachable_voters:
          format: int64
          type:
            - integer
            - "null"
        reason:
          type: string
        rotating:
          description: The hosts that a rotation of the secret waits for.
          items:
            type: string
          type:
            - array
            - "null"
        settled:
          description: No voter is being added or removed.
          type: boolean
        state:
          enum:
            - joining
            - copying
            - ready
            - no_quorum
            - refused
          type: string
        store:
          enum:
            - embedded
            - external
            - managed
          type: string
        survives:
          description: How many more voters may fail. Negative without quorum.
          format: int64
          type:
            - integer
            - "null"
        total:
          format: int64
          type: integer
        voters:
          description: Of rqlite. Null on the embedded store, or if rqlite does not say.
          format: int64
          type:
            - integer
            - "null"
        votes:
          description: This host's rqlited is one that Rig manages, and a voter.
          type: boolean
      required:
        - host
        - store
        - state
        - hosts
        - votes
        - voters
        - reachable_voters
        - survives
        - settled
      type: object
    Forcing:
      additionalProperties: false
      properties:
        force:
          type: boolean
      type: object
    Founding:
      additionalProperties: false
      properties:
        listen:
          description: "IP address and port for other hosts. Default: fleet.listen, or the machine's one private address."
          type: string
      type: object
    Halt:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        entity:
          description: "Default: the whole fleet."
          type: string
        reason:
          type: string
      required:
        - actor
        - at
      type: object
    HaltOrder:
      additionalProperties: false
      properties:
        entity:
          description: "Default: the whole fleet."
          type: string
        reason:
          type: string
      type: object
    Halts:
      additionalProperties: false
      properties:
        halts:
          items:
            $ref: "#/components/schemas/Halt"
          type:
            - array
            - "null"
        silent:
          description: The hosts that did not hear the order. They obey it when they return.
          items:
            type: string
          type:
            - array
            - "null"
        stopping:
          description: Entities whose runs had not ended after 30 s. They are killed at the end of their stop_grace.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - halts
      type: object
    Handback:
      additionalProperties: false
      properties:
        checkpoint:
          description: Any JSON, for the next attempt.
        claim:
          type: string
        reason:
          type: string
      required:
        - claim
      type: object
    Hooked:
      additionalProperties: false
      properties:
        id:
          description: Of the mail or the task.
          type: string
        repeated:
          description: The delivery was seen before, and gave no new work.
          type: boolean
      required:
        - id
        - repeated
      type: object
    Host:
      additionalProperties: false
      properties:
        address:
          description: For gossip.
          type: string
        clock_skew_seconds:
          description: How far its clock is ahead of that of the host which answers.
          format: double
          type:
            - number
            - "null"
        cores:
          format: int64
          type:
            - integer
            - "null"
        cpu_percent:
          description: Of all cores together.
          format: double
          type:
            - number
            - "null"
        disk_free_bytes:
          description: Where the data directory is.
          format: int64
          type:
            - integer
            - "null"
        instances:
          description: Pinned to it, or leased by it.
          format: int64
          type: integer
        last_heard:
          format: date-time
          type:
            - string
            - "null"
        load1:
          format: double
          type:
            - number
            - "null"
        memory_available_bytes:
          format: int64
          type:
            - integer
            - "null"
        memory_bytes:
          format: int64
          type:
            - integer
            - "null"
        name:
          type: string
        problems:
          items:
            type: string
          type:
            - array
            - "null"
        state:
          enum:
            - up
            - drained
            - leaving
            - unknown
          type: string
        uptime_seconds:
          format: int64
          type:
            - integer
            - "null"
        version:
          type: string
        voter:
          description: Null unless Rig manages rqlite.
          type:
            - boolean
            - "null"
      required:
        - name
        - state
        - version
        - voter
        - instances
        - last_heard
        - clock_skew_seconds
        - problems
        - cores
        - cpu_percent
        - load1
        - memory_bytes
        - memory_available_bytes
        - disk_free_bytes
        - uptime_seconds
      type: object
    Hosts:
      additionalProperties: false
      properties:
        hosts:
          items:
            $ref: "#/components/schemas/Host"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - hosts
      type: object
    Imported:
      additionalProperties: false
      properties:
        added:
          format: int64
          type: integer
        evicted:
          description: Entries that the budgets evicted meanwhile.
          format: int64
          type: integer
        known:
          description: Lines whose memories were there already.
          format: int64
          type: integer
        problems:
          description: The first 100 lines that were refused.
          items:
            $ref: "#/components/schemas/BadLine"
          type:
            - array
            - "null"
        redacted:
          description: Secrets that were replaced.
          format: int64
          type: integer
        refused:
          format: int64
          type: integer
      required:
        - added
        - known
        - redacted
        - evicted
        - refused
        - problems
      type: object
    Incidents:
      additionalProperties: false
      properties:
        crashes:
          description: Runs that failed or could not start, other than by a wedge.
          format: int64
          type: integer
        lost_capabilities:
          format: int64
          type: integer
        quarantines:
          format: int64
          type: integer
        wedges:
          format: int64
          type: integer
      required:
        - crashes
        - wedges
        - quarantines
        - lost_capabilities
      type: object
    Instance:
      additionalProperties: false
      properties:
        cpu_percent:
          description: Of one core, for the whole tree, between the last two samples.
          format: double
          type:
            - number
            - "null"
        host:
          type: string
        hosts:
          description: Of a movable entity.
          items:
            $ref: "#/components/schemas/Placement"
          type:
            - array
            - "null"
        instance:
          format: int64
          type: integer
        last_seen:
          description: The last call of an external entity.
          format: date-time
          type: string
        mode:
          enum:
            - service
            - on-demand
            - external
          type: string
        name:
          type: string
        next:
          description: What happens next.
          type: string
        next_at:
          format: date-time
          type:
            - string
            - "null"
        pid:
          description: Of the agent's own process.
          format: int64
          type:
            - integer
            - "null"
        ready:
          description: It runs, and has passed its wedge probe if it has one.
          type: boolean
        reason:
          description: Why it is in the state.
          type: string
        restarts:
          description: On its present host. Null if no host has spoken for it.
          format: int64
          type:
            - integer
            - "null"
        rss_bytes:
          description: Of the whole tree.
          format: int64
          type:
            - integer
            - "null"
        run:
          type: string
        since:
          description: When it entered the state, or when its silent host was last heard.
          format: date-time
          type:
            - string
            - "null"
        state:
          enum:
            - starting
            - running
            - idle
            - cooling
            - quarantined
            - held
            - stopping
            - stopped
            - unknown
          type: string
        wedged:
          description: It runs, and a wedge rule that only reports holds.
          type: boolean
      required:
        - name
        - instance
        - host
        - mode
        - state
        - since
        - reason
        - next
        - next_at
        - pid
        - restarts
        - cpu_percent
        - rss_bytes
        - ready
      type: object
    Instances:
      additionalProperties: false
      properties:
        entities:
          items:
            $ref: "#/components/schemas/Instance"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - entities
      type: object
    Intent:
      additionalProperties: false
      properties:
        action:
          description: Any JSON object.
        approval:
          description: The id of one to redeem in the same step.
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        operation:
          description: The same for every attempt at the same thing. Give it to the other side too.
          type: string
        reservation:
          description: The id of one to settle if it is done, and refund if it fails.
          type: string
        within:
          description: "Without a receipt by then, it is unknown. Default: 10m."
          type: string
      required:
        - operation
      type: object
    Invitation:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type: string
        token:
          description: It is shown once.
          type: string
      required:
        - expires_at
      type: object
    Job:
      additionalProperties: false
      properties:
        account:
          type: string
        cost_usd:
          description: Null if it is not known.
          format: double
          type:
            - number
            - "null"
        ended_at:
          format: date-time
          type:
            - string
            - "null"
        entity:
          type: string
        host:
          type: string
        instance:
          format: int64
          type: integer
        messages:
          format: int64
          type: integer
        model:
          type: string
        outcome:
          description: Absent until it is settled.
          enum:
            - succeeded
            - waiting
            - gave_up
            - failed
            - stalled
            - rate_limited
            - needs_login
            - unavailable
            - over_budget
            - timed_out
            - stopped
            - lost
            - not_started
          type: string
        reason:
          type: string
        run:
          type: string
        started_at:
          format: date-time
          type: string
        task:
          type: string
        tokens:
          $ref: "#/components/schemas/TokenCount"
          description: Absent if they are not known.
        trace:
          type: string
      required:
        - run
        - entity
        - instance
        - host
        - account
        - started_at
        - ended_at
        - messages
        - trace
        - cost_usd
      type: object
    Jobs:
      additionalProperties: false
      properties:
        jobs:
          items:
            $ref: "#/components/schemas/Job"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - jobs
      type: object
    Joining:
      additionalProperties: false
      properties:
        listen:
          description: "IP address and port for other hosts. Default: fleet.listen, or the address from which this host reaches the fleet."
          type: string
        token:
          type: string
      required:
        - token
      type: object
    Ledger:
      additionalProperties: false
      properties:
        entries:
          items:
            $ref: "#/components/schemas/LedgerEntry"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - entries
      type: object
    LedgerEntry:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        digest:
          description: Of what was decided or done.
          type: string
        entity:
          type: string
        hash:
          description: Of this entry and all before it. Empty for a moment after it is written.
          type: string
        kind:
          type: string
        seq:
          format: int64
          type: integer
        subject:
          description: The id of the approval, effect, reservation or token.
          type: string
      required:
        - seq
        - at
        - actor
        - kind
        - entity
        - subject
        - digest
        - hash
      type: object
    Link:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type: string
        name:
          type: string
        role:
          type: string
        url:
          description: It holds the secret, and is shown once.
          type: string
      required:
        - url
        - name
        - role
        - expires_at
      type: object
    Lock:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type: string
        fence:
          description: Higher than that of any lock before it, so that another system can refuse a former holder.
          format: int64
          type: integer
        holder:
          type: string
        id:
          type: string
        name:
          type: string
      required:
        - id
        - name
        - holder
        - fence
        - expires_at
      type: object
    LockTerm:
      additionalProperties: false
      properties:
        lease:
          description: "From now, up to 1d. Default: 5m, or as before."
          type: string
      type: object
    Locks:
      additionalProperties: false
      properties:
        locks:
          items:
            $ref: "#/components/schemas/Lock"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - locks
      type: object
    LogLine:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        host:
          description: Of a movable entity.
          type: string
        instance:
          format: int64
          type: integer
        partial:
          description: The next line of this instance and stream continues it.
          type: boolean
        stream:
          description: rig marks the keeper's own notes.
          enum:
            - out
            - err
            - rig
          type: string
        text:
          type: string
      required:
        - at
        - instance
        - stream
        - text
      type: object
    Loss:
      additionalProperties: false
      properties:
        bytes:
          format: int64
          type: integer
        count:
          format: int64
          type: integer
        entity:
          type: string
        tier:
          description: A tier, or history, proposed or backlog.
          type: string
      required:
        - entity
        - tier
        - count
        - bytes
      type: object
    Memories:
      additionalProperties: false
      properties:
        memories:
          items:
            $ref: "#/components/schemas/Memory"
          type:
            - array
            - "null"
        mode:
          description: lexical or hybrid. Absent without a query.
          type: string
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        notice:
          description: Why it was lexical although embeddings are configured.
          type: string
        stale:
          description: There is no quorum, so recent changes may be missing.
          type: boolean
      required:
        - memories
      type: object
    Memory:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          description: "When it happened. Default: now."
          format: date-time
          type: string
        author:
          description: Only a label; the server records the real actor.
          type: string
        condensed:
          description: Consolidation has dealt with this episode.
          type: boolean
        confidence:
          description: "Of a semantic memory, from 0 to 1. It decays with disuse and grows with use. Default: 0.8."
          format: double
          type: number
        conversation:
          type: string
        created_at:
          format: date-time
          type: string
        current_from:
          format: date-time
          type: string
        current_until:
          format: date-time
          type: string
        entity:
          description: An entity, or space:NAME. An entity's token implies it.
          type: string
        expect:
          description: "Compare-and-set, in a write: the id of the entry that must have the key now, or none."
          type: string
        explanation:
          $ref: "#/components/schemas/Explanation"
          description: If the search asked for it.
        first_version:
          description: The id with which its history began.
          type: string
        id:
          type: string
        importance:
          description: "From 0 to 1. What matters more is evicted later. Default: 0.5."
          format: double
          type: number
        key:
          description: In the working and semantic tiers, a write supersedes the entry with its key.
          type: string
        origins:
          additionalProperties:
            $ref: "#/components/schemas/Origin"
          description: "In an export: where its sources came from."
          type: object
        pinned:
          description: Never evict it, and put it in every context.
          type: boolean
        private:
          description: For the entity and the owner alone.
          type: boolean
        run:
          type: string
        score:
          description: In the results of a search.
          format: double
          type: number
        sources:
          description: "Where it comes from: ids of memories, or any other references. It is forgotten with a memory that it cites, and private if that is."
          items:
            type: string
          type:
            - array
            - "null"
        state:
          description: current, superseded, proposed, rejected, or in an export evicted.
          type: string
        supersedes:
          description: The id of the version before it.
          type: string
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        text:
          type: string
        tier:
          description: working, episodic (the default) or semantic. Consolidation writes summary.
          type: string
        used_at:
          format: date-time
          type: string
        uses:
          description: How often it was recalled or stated again.
          format: int64
          type: integer
      required:
        - id
        - actor
        - created_at
        - state
        - text
      type: object
    Message:
      additionalProperties: false
      properties:
        about:
          description: "Set by Rig alone: approval/ID, task/ID, effect/ID, topic/NAME, schedule/NAME, webhook/NAME or eval/NAME."
          type: string
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        attempt:
          description: Deliveries so far.
          format: int64
          type: integer
        awaits:
          description: "What it is parked for, and so delayed: approval/ID, effect/ID, task/ID or time."
          type: string
        body:
          type: string
        expires_at:
          format: date-time
          type: string
        from:
          type: string
        hops:
          description: Its place in the chain of mail and tasks that caused it, from 1.
          format: int64
          type: integer
        id:
          type: string
        kind:
          type: string
        priority:
          format: int64
          type: integer
        receipt:
          description: Acknowledges this delivery. Only receive gives one.
          type: string
        reply_to:
          type: string
        sent_at:
          format: date-time
          type: string
        state:
          enum:
            - delayed
            - queued
            - delivered
            - handled
            - expired
            - dead
          type: string
        thread:
          type: string
        to:
          type: string
        trace:
          type: string
        visible_at:
          description: When its delay ends, or its delivery times out.
          format: date-time
          type: string
      required:
        - id
        - from
        - to
        - body
        - kind
        - sent_at
        - trace
        - hops
        - state
        - attempt
      type: object
    Messages:
      additionalProperties: false
      properties:
        messages:
          items:
            $ref: "#/components/schemas/Message"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - messages
      type: object
    Money:
      additionalProperties: false
      properties:
        amount:
          description: With up to six decimals.
          format: double
          type: number
        unit:
          type: string
      required:
        - amount
        - unit
      type: object
    Move:
      additionalProperties: false
      properties:
        instance:
          description: "One instance, numbered from 0. Default: all."
          format: int64
          minimum: 0
          type: integer
        to:
          description: "A host. Default: the least busy of the others that can run it."
          type: string
      type: object
    NewEval:
      additionalProperties: false
      properties:
        entity:
          description: An entity's token implies it.
          type: string
        name:
          type: string
        runs:
          description: "Of each case, up to 20. Default: 3."
          format: int64
          type: integer
        version:
          description: "Default: the latest that is proposed, or else the active one."
          format: int64
          type: integer
      required:
        - name
      type: object
    NewInvitation:
      additionalProperties: false
      properties:
        expires_in:
          description: "Default: 1h. At most 7d."
          type: string
      type: object
    NewLink:
      additionalProperties: false
      properties:
        url:
          description: "Where the browser reaches this host. Default: the first of console.urls, or else the address that was called."
          type: string
      type: object
    NewLock:
      additionalProperties: false
      properties:
        lease:
          description: "From now, up to 1d. Default: 5m, or as before."
          type: string
        name:
          description: Any text. As a path, it also excludes the paths above and below it.
          type: string
        wait:
          description: "For it to be free, up to 5m. Default: none."
          type: string
      required:
        - name
      type: object
    NewMemory:
      additionalProperties: false
      properties:
        at:
          description: "When it happened. Default: now."
          format: date-time
          type: string
        author:
          description: Only a label; the server records the real actor.
          type: string
        confidence:
          description: "Of a semantic memory, from 0 to 1. It decays with disuse and grows with use. Default: 0.8."
          format: double
          type: number
        conversation:
          type: string
        entity:
          description: An entity, or space:NAME. An entity's token implies it.
          type: string
        expect:
          description: "Compare-and-set, in a write: the id of the entry that must have the key now, or none."
          type: string
        importance:
          description: "From 0 to 1. What matters more is evicted later. Default: 0.5."
          format: double
          type: number
        key:
          description: In the working and semantic tiers, a write supersedes the entry with its key.
          type: string
        pinned:
          description: Never evict it, and put it in every context.
          type: boolean
        private:
          description: For the entity and the owner alone.
          type: boolean
        sources:
          description: "Where it comes from: ids of memories, or any other references. It is forgotten with a memory that it cites, and private if that is."
          items:
            type: string
          type:
            - array
            - "null"
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        text:
          type: string
        tier:
          description: working, episodic (the default) or semantic. Consolidation writes summary.
          type: string
      required:
        - text
      type: object
    NewMessage:
      additionalProperties: false
      properties:
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        body:
          type: string
        delay:
          description: Before it can be received, up to 366d.
          type: string
        expires_in:
          description: "From the end of the delay; after that it is not delivered. Default: never."
          type: string
        kind:
          description: "request, response, delegate or escalate. Default: response for a reply, or else request."
          type: string
        priority:
          description: From -1000 to 1000; higher is delivered first.
          format: int64
          type: integer
        reply_to:
          description: The id of the message that this answers.
          type: string
        thread:
          description: "Any label that ties messages together. Default: that of reply_to."
          type: string
        to:
          description: "An entity or a person. Default: the sender of reply_to."
          type: string
        wait:
          description: For the reply, up to 5m. A reply that comes in time is returned, and counts as handled.
          type: string
      required:
        - body
      type: object
    NewPlan:
      additionalProperties: false
      properties:
        entity:
          description: An entity's token implies it.
          type: string
        expires_in:
          description: "Of its approval. Default: 1d."
          type: string
        quiet:
          description: Send no mail of the decision.
          type: boolean
        root:
          description: "One of the entity's file_roots. Default: its only one."
          type: string
        steps:
          items:
            $ref: "#/components/schemas/PlanStep"
          type:
            - array
            - "null"
      required:
        - steps
      type: object
    NewPost:
      additionalProperties: false
      properties:
        body:
          type: string
      required:
        - body
      type: object
    NewSchedule:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        body:
          description: "Of the mail or the task. Default: the schedule's name."
          type: string
        cron:
          description: Five fields, as in 0 7 * * mon-fri, or @daily.
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        every:
          type: string
        missed:
          description: once (the default), skip or all.
          type: string
        name:
          type: string
        overlap:
          description: skip (the default) or allow.
          type: string
        queue:
          description: "Add a task to this queue. Default: mail the entity."
          type: string
        timezone:
          description: "Of cron. Default: UTC."
          type: string
      required:
        - name
      type: object
    NewSilence:
      additionalProperties: false
      properties:
        entity:
          type: string
        for:
          description: At most 30 days.
          type: string
        host:
          type: string
        kind:
          type: string
        reason:
          type: string
        subject:
          type: string
      required:
        - for
      type: object
    NewStep:
      additionalProperties: false
      properties:
        data:
          description: Any JSON.
        key:
          description: Names the step.
          type: string
        number:
          description: How many the transcript has before it.
          format: int64
          minimum: 0
          type: integer
      required:
        - number
        - key
        - data
      type: object
    NewTask:
      additionalProperties: false
      properties:
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        backoff:
          description: "The pause after its first failure, which doubles up to 1h. Default: 1s."
          type: string
        body:
          type: string
        budget:
          description: What it and its subtasks may spend, out of its parent's budget.
          items:
            $ref: "#/components/schemas/Money"
          type:
            - array
            - "null"
        deadline:
          description: When it fails if it is unfinished. It is never later than its parent's.
          format: date-time
          type: string
        grants:
          description: "All that its claimant may do meanwhile. Default: what it inherits."
          items:
            type: string
          type:
            - array
            - "null"
        max_attempts:
          description: "Failed attempts that end it. Default: 5."
          format: int64
          type: integer
        needs:
          description: The ids of tasks that must be done first.
          items:
            type: string
          type:
            - array
            - "null"
        notify:
          description: Mail its creator when it finishes, or is ready for review.
          type: boolean
        parent:
          description: The id of the task that this is a part of.
          type: string
        priority:
          description: From -1000 to 1000; higher is claimed first.
          format: int64
          type: integer
        queue:
          type: string
        review:
          description: Its result has to be accepted before it is done.
          type: boolean
        title:
          type: string
        workflow:
          description: Run this workflow of the entity whose name the queue has. The body is then its inputs, as a JSON object.
          type: string
      required:
        - queue
        - title
      type: object
    NewToken:
      additionalProperties: false
      properties:
        entity:
          type: string
        expires_in:
          description: "Absent: it lasts until it is revoked."
          type: string
        name:
          description: The person's name, as events will show it.
          type: string
        role:
          enum:
            - owner
            - operator
            - watcher
          type: string
      type: object
    Origin:
      additionalProperties: false
      properties:
        first_version:
          type: string
        run:
          type: string
      type: object
    Outcome:
      additionalProperties: false
      properties:
        losses:
          items:
            $ref: "#/components/schemas/Loss"
          type:
            - array
            - "null"
        memories:
          description: The first to go, of those that the caller may read.
          items:
            $ref: "#/components/schemas/Memory"
          type:
            - array
            - "null"
      required:
        - losses
        - memories
      type: object
    Pickup:
      additionalProperties: false
      properties:
        entity:
          description: "Whose inbox. Default: the caller's."
          type: string
        limit:
          description: "Default: 10."
          format: int64
          maximum: 1000
          minimum: 0
          type: integer
        redeliver_after:
          description: "How long the mail stays hidden. Default: as the inbox is configured."
          type: string
        thread:
          description: Take only the mail of this thread.
          type: string
        wait:
          description: "For mail to arrive, up to 5m. Default: none."
          type: string
      type: object
    Placement:
      additionalProperties: false
      properties:
        eligible:
          type: boolean
        host:
          type: string
        reason:
          type: string
      required:
        - host
        - eligible
      type: object
    Plan:
      additionalProperties: false
      properties:
        applied:
          type: boolean
        differences:
          items:
            $ref: "#/components/schemas/Difference"
          type:
            - array
            - "null"
        digest:
          type: string
        warnings:
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - differences
        - digest
        - applied
      type: object
    PlanProgress:
      additionalProperties: false
      properties:
        host:
          type: string
        reason:
          type: string
        state:
          enum:
            - proposed
            - waiting
            - applying
            - applied
            - failed
            - rolling_back
            - rolled_back
            - final
          type: string
      required:
        - host
        - state
      type: object
    PlanStep:
      additionalProperties: false
      properties:
        after:
          description: "Of a write: the hash of the attachment that is its content."
          type: string
        before:
          description: "The file's SHA-256, or absent. Default: what the dry run finds."
          type: string
        content:
          description: Of a write, in place of after.
          type: string
        op:
          description: write, move or delete.
          type: string
        path:
          description: Below the root.
          type: string
        to:
          description: Of a move. It must not exist.
          type: string
      required:
        - op
        - path
      type: object
    Post:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        body:
          type: string
        event:
          $ref: "#/components/schemas/Event"
          description: Set on the posts of the bridge.
        from:
          type: string
        id:
          type: string
        topic:
          type: string
      required:
        - id
        - topic
        - from
        - body
        - at
      type: object
    Posts:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        posts:
          items:
            $ref: "#/components/schemas/Post"
          type:
            - array
            - "null"
      required:
        - posts
      type: object
    Prompt:
      additionalProperties: false
      properties:
        resumes:
          description: The run would resume a session of its CLI.
          type: boolean
        text:
          type: string
        waiting:
          description: It holds work. If not, no run would start.
          type: boolean
      required:
        - text
        - waiting
        - resumes
      type: object
    Proof:
      additionalProperties: false
      properties:
        evidence:
          description: What was done, in at most 500 bytes.
          type: string
        failure:
          description: "In place of a proof: why it does not work. The gauge falls at once."
          type: string
      type: object
    Proposal:
      additionalProperties: false
      properties:
        action:
          description: Any JSON object. Policy and budgets read its type, amount and unit.
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        entity:
          description: An entity's token implies it.
          type: string
        expires_in:
          description: "The time to both decide and redeem, up to 30d. Default: 1d."
          type: string
        preview:
          description: What it would do, for the person who decides.
          type: string
        quiet:
          description: Send no mail of the decision, since the entity waits for it.
          type: boolean
      required:
        - action
      type: object
    Question:
      additionalProperties: false
      properties:
        about:
          description: The action's type, or the effect's operation, in the agent's own words.
          type: string
        entity:
          type: string
        id:
          type: string
        since:
          format: date-time
          type: string
      required:
        - id
        - entity
        - about
        - since
      type: object
    Queue:
      additionalProperties: false
      properties:
        blocked:
          format: int64
          type: integer
        claimed:
          format: int64
          type: integer
        name:
          type: string
        open:
          format: int64
          type: integer
        review:
          format: int64
          type: integer
      required:
        - name
        - blocked
        - open
        - claimed
        - review
      type: object
    Queues:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        queues:
          items:
            $ref: "#/components/schemas/Queue"
          type:
            - array
            - "null"
      required:
        - queues
      type: object
    Reason:
      additionalProperties: false
      properties:
        reason:
          type: string
      type: object
    Receipts:
      additionalProperties: false
      properties:
        entity:
          description: "Whose inbox. Default: the caller's."
          type: string
        receipts:
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - receipts
      type: object
    Receiver:
      additionalProperties: false
      properties:
        failure:
          description: Why the last delivery failed, if none has succeeded since.
          type: string
        name:
          description: Its kind and its number, since its address may be secret.
          type: string
        recoveries:
          description: Those whose end it has yet to be told.
          items:
            $ref: "#/components/schemas/Alert"
          type:
            - array
            - "null"
        told:
          description: The ids of the alerts that it has been sent.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - name
      type: object
    Receivers:
      additionalProperties: false
      properties:
        receivers:
          items:
            $ref: "#/components/schemas/Receiver"
          type:
            - array
            - "null"
      required:
        - receivers
      type: object
    Redemption:
      additionalProperties: false
      properties:
        action: {}
      required:
        - action
      type: object
    Reloaded:
      additionalProperties: false
      properties:
        added:
          items:
            type: string
          type:
            - array
            - "null"
        changed:
          items:
            type: string
          type:
            - array
            - "null"
        removed:
          items:
            type: string
          type:
            - array
            - "null"
        warnings:
          description: Entities that were added or changed and cannot start now, names that have another source, and settings that look like mistakes.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - added
        - changed
        - removed
      type: object
    Removal:
      additionalProperties: false
      properties:
        derived:
          description: Those that went with them, because they cite them.
          format: int64
          type: integer
        lost:
          description: Other episodes, evicted before, whose only record was a model's summary that went.
          format: int64
          type: integer
        removed:
          description: The memories that were named, with their earlier versions.
          format: int64
          type: integer
        withheld:
          description: Those of a run that stay, because the caller may not remove them.
          format: int64
          type: integer
      required:
        - removed
        - derived
      type: object
    Renewal:
      additionalProperties: false
      properties:
        checkpoint:
          description: Any JSON, for the next attempt.
        claim:
          type: string
        lease:
          description: "From now. Default: as before."
          type: string
      required:
        - claim
      type: object
    Report:
      additionalProperties: false
      properties:
        approvals:
          description: The 20 oldest that are pending, of the entities whose actions the caller may see.
          items:
            $ref: "#/components/schemas/Question"
          type:
            - array
            - "null"
        effects:
          description: Likewise, of the effects whose outcome is unknown.
          items:
            $ref: "#/components/schemas/Question"
          type:
            - array
            - "null"
        entities:
          description: Those with anything to count, by name. The hosts' own capabilities are under the empty name.
          items:
            $ref: "#/components/schemas/Tally"
          type:
            - array
            - "null"
        gaps:
          description: What could not be counted, and why. Empty if the report is whole.
          items:
            type: string
          type:
            - array
            - "null"
        journal:
          description: "Only between hosts: the identity of the journal that was counted."
          type: string
        since:
          format: date-time
          type: string
        total:
          $ref: "#/components/schemas/Tally"
        until:
          format: date-time
          type: string
      required:
        - since
        - until
        - total
        - entities
        - approvals
        - effects
        - gaps
      type: object
    Reservation:
      additionalProperties: false
      properties:
        amount:
          description: With up to six decimals.
          format: double
          type: number
        at:
          format: date-time
          type: string
        entity:
          type: string
        id:
          type: string
        note:
          type: string
        state:
          enum:
            - reserved
            - settled
            - refunded
          type: string
        task:
          type: string
        trace:
          type: string
        unit:
          type: string
      required:
        - id
        - entity
        - state
        - trace
        - at
        - amount
        - unit
      type: object
    Reservations:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        reservations:
          items:
            $ref: "#/components/schemas/Reservation"
          type:
            - array
            - "null"
      required:
        - reservations
      type: object
    Revision:
      additionalProperties: false
      properties:
        entity:
          description: An entity's token implies it.
          type: string
        name:
          type: string
        reason:
          type: string
        text:
          description: The whole file. Rig writes the next number into it.
          type: string
      required:
        - text
        - name
      type: object
    Routine:
      additionalProperties: false
      properties:
        entity:
          description: An entity's token implies it.
          type: string
        name:
          type: string
      required:
        - name
      type: object
    Run:
      additionalProperties: false
      properties:
        cause:
          enum:
            - exited
            - wedged
            - timed_out
            - failed_to_start
            - lost
            - stopped
            - halted
            - restarted
            - reconfigured
            - shutdown
            - removed
            - moved
            - lease_lost
          type: string
        dropped_bytes:
          description: Output that could not be written.
          format: int64
          type: integer
        ended_at:
          format: date-time
          type:
            - string
            - "null"
        entity:
          type: string
        exit_code:
          description: Null while it runs, if a signal ended it, or if it is not known.
          format: int64
          type:
            - integer
            - "null"
        host:
          type: string
        id:
          type: string
        instance:
          format: int64
          type: integer
        pid:
          format: int64
          type:
            - integer
            - "null"
        reason:
          type: string
        signal:
          type: string
        started_at:
          format: date-time
          type: string
      required:
        - id
        - entity
        - instance
        - host
        - pid
        - started_at
        - ended_at
        - exit_code
        - dropped_bytes
      type: object
    Runs:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type:
            - array
            - "null"
        silent:
          description: The hosts that did not answer, whose items are missing.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - runs
      type: object
    Sample:
      additionalProperties: false
      properties:
        after_gap:
          description: Nothing was sampled for a while before it, or it is the first of a run.
          type: boolean
        at:
          format: date-time
          type: string
        cpu_percent:
          description: Of one core, for the whole tree. Null in the first sample of a run.
          format: double
          type:
            - number
            - "null"
        rss_bytes:
          format: int64
          type: integer
      required:
        - at
        - cpu_percent
        - rss_bytes
      type: object
    Samples:
      additionalProperties: false
      properties:
        series:
          items:
            $ref: "#/components/schemas/Series"
          type:
            - array
            - "null"
        silent:
          description: The hosts that did not answer, whose items are missing.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - series
      type: object
    Schedule:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        awaits:
          description: The id of the unfinished mail or task that they were skipped for.
          type: string
        body:
          description: "Of the mail or the task. Default: the schedule's name."
          type: string
        cron:
          description: Five fields, as in 0 7 * * mon-fri, or @daily.
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        every:
          type: string
        failure:
          type: string
        failures:
          description: In a row.
          format: int64
          type: integer
        in_spec:
          description: It can be changed only there.
          type: boolean
        last:
          description: The latest slot that was used or skipped.
          format: date-time
          type: string
        missed:
          description: once (the default), skip or all.
          type: string
        name:
          type: string
        next:
          description: Up to five slots.
          items:
            format: date-time
            type: string
          type:
            - array
            - "null"
        overlap:
          description: skip (the default) or allow.
          type: string
        paused_until:
          description: The end of its backoff.
          format: date-time
          type: string
        queue:
          description: "Add a task to this queue. Default: mail the entity."
          type: string
        skipped:
          description: Slots in a row that gave no work, because of overlap or the precheck.
          format: int64
          type: integer
        timezone:
          description: "Of cron. Default: UTC."
          type: string
        webhook:
          description: The path to call, for a schedule that has no times.
          type: string
        workflow:
          description: That it runs, in place of a body.
          type: string
      required:
        - in_spec
        - next
        - skipped
        - failures
        - name
      type: object
    Schedules:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        schedules:
          items:
            $ref: "#/components/schemas/Schedule"
          type:
            - array
            - "null"
      required:
        - schedules
      type: object
    Sent:
      additionalProperties: false
      properties:
        id:
          type: string
        reply:
          $ref: "#/components/schemas/Message"
        state:
          description: How far it had come when the wait ended.
          type: string
      required:
        - id
      type: object
    Series:
      additionalProperties: false
      properties:
        host:
          type: string
        samples:
          description: The last 120, then one a minute for two hours, then one in twelve minutes for a day.
          items:
            $ref: "#/components/schemas/Sample"
          type:
            - array
            - "null"
        wedges:
          description: The last 32.
          items:
            $ref: "#/components/schemas/Wedge"
          type:
            - array
            - "null"
      required:
        - host
        - samples
        - wedges
      type: object
    Session:
      additionalProperties: false
      properties:
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        grants:
          items:
            type: string
          type:
            - array
            - "null"
        host:
          type: string
        name:
          type: string
        role:
          type: string
      required:
        - name
        - role
        - host
        - grants
        - expires_at
      type: object
    Settlement:
      additionalProperties: false
      properties:
        amount:
          description: "Default: all that was reserved. More than that has to fit the budgets."
          format: double
          type: number
      type: object
    Signal:
      additionalProperties: false
      properties:
        detail:
          type: string
        name:
          type: string
        value:
          format: double
          type: number
      required:
        - name
        - value
      type: object
    SignedOut:
      additionalProperties: false
      properties:
        sessions:
          format: int64
          type: integer
      required:
        - sessions
      type: object
    Silence:
      additionalProperties: false
      properties:
        actor:
          type: string
        entity:
          type: string
        for:
          description: At most 30 days.
          type: string
        host:
          type: string
        id:
          type: string
        kind:
          type: string
        reason:
          type: string
        subject:
          type: string
        until:
          format: date-time
          type: string
      required:
        - id
        - actor
        - until
        - for
      type: object
    Spec:
      additionalProperties: false
      properties:
        host:
          description: Whose file declares it.
          type: string
        hosts:
          description: Absent if it is pinned.
          items:
            type: string
          type:
            - array
            - "null"
        instances:
          format: int64
          type: integer
        name:
          type: string
        source:
          description: An orphaned spec came from the file of a host that has left.
          enum:
            - file
            - applied
            - orphaned
          type: string
      required:
        - name
        - source
        - instances
      type: object
    Specs:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        specs:
          items:
            $ref: "#/components/schemas/Spec"
          type:
            - array
            - "null"
      required:
        - specs
      type: object
    Spend:
      additionalProperties: false
      properties:
        cost_usd:
          description: Null unless the cost of every job is known.
          format: double
          type:
            - number
            - "null"
        jobs:
          format: int64
          type: integer
        known_usd:
          description: Of the jobs whose cost is known; null if there is none.
          format: double
          type:
            - number
            - "null"
        name:
          type: string
        tokens:
          $ref: "#/components/schemas/TokenCount"
          description: Of the jobs whose tokens are known; absent if there is none.
        uncounted_jobs:
          description: Jobs whose tokens are not known.
          format: int64
          type: integer
        unpriced_jobs:
          description: Jobs whose cost is not known.
          format: int64
          type: integer
      required:
        - name
        - jobs
        - cost_usd
        - known_usd
        - unpriced_jobs
        - uncounted_jobs
      type: object
    Spending:
      additionalProperties: false
      properties:
        amount:
          description: With up to six decimals.
          format: double
          type: number
        entity:
          description: An entity's token implies it.
          type: string
        note:
          type: string
        task:
          description: "Whose budget is charged too. Default: the task that the caller claimed last."
          type: string
        unit:
          type: string
      required:
        - amount
        - unit
      type: object
    Spool:
      additionalProperties: false
      properties:
        memories:
          items:
            $ref: "#/components/schemas/SpooledMemory"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
      required:
        - memories
      type: object
    SpooledMemory:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          description: "When it happened. Default: now."
          format: date-time
          type: string
        author:
          description: Only a label; the server records the real actor.
          type: string
        condensed:
          description: Consolidation has dealt with this episode.
          type: boolean
        confidence:
          description: "Of a semantic memory, from 0 to 1. It decays with disuse and grows with use. Default: 0.8."
          format: double
          type: number
        conversation:
          type: string
        created_at:
          format: date-time
          type: string
        current_from:
          format: date-time
          type: string
        current_until:
          format: date-time
          type: string
        entity:
          description: An entity, or space:NAME. An entity's token implies it.
          type: string
        expect:
          description: "Compare-and-set, in a write: the id of the entry that must have the key now, or none."
          type: string
        explanation:
          $ref: "#/components/schemas/Explanation"
          description: If the search asked for it.
        first_version:
          description: The id with which its history began.
          type: string
        id:
          type: string
        importance:
          description: "From 0 to 1. What matters more is evicted later. Default: 0.5."
          format: double
          type: number
        key:
          description: In the working and semantic tiers, a write supersedes the entry with its key.
          type: string
        origins:
          additionalProperties:
            $ref: "#/components/schemas/Origin"
          description: "In an export: where its sources came from."
          type: object
        pinned:
          description: Never evict it, and put it in every context.
          type: boolean
        private:
          description: For the entity and the owner alone.
          type: boolean
        refusal:
          description: Why it was set aside. Absent while it waits.
          type: string
        run:
          type: string
        score:
          description: In the results of a search.
          format: double
          type: number
        sources:
          description: "Where it comes from: ids of memories, or any other references. It is forgotten with a memory that it cites, and private if that is."
          items:
            type: string
          type:
            - array
            - "null"
        state:
          description: current, superseded, proposed, rejected, or in an export evicted.
          type: string
        supersedes:
          description: The id of the version before it.
          type: string
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        text:
          type: string
        tier:
          description: working, episodic (the default) or semantic. Consolidation writes summary.
          type: string
        used_at:
          format: date-time
          type: string
        uses:
          description: How often it was recalled or stated again.
          format: int64
          type: integer
      required:
        - id
        - actor
        - created_at
        - state
        - text
      type: object
    Step:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        data:
          description: Any JSON.
        key:
          description: Names the step.
          type: string
        number:
          description: How many the transcript has before it.
          format: int64
          minimum: 0
          type: integer
        run:
          type: string
      required:
        - at
        - number
        - key
        - data
      type: object
    Stored:
      additionalProperties: false
      properties:
        exposed:
          description: Memories of others, or in spaces, that cite one which has just become private. They stay open.
          format: int64
          type: integer
        id:
          type: string
        known:
          description: The fact was there already, and the id is that entry's.
          type: boolean
        redacted:
          description: How many secrets were replaced before it was stored.
          format: int64
          type: integer
        spooled:
          description: There is no quorum, so it waits on this host, and may yet be set aside.
          type: boolean
      required:
        - id
      type: object
    Subscription:
      additionalProperties: false
      properties:
        behind:
          description: Posts that wait to be mailed, as they do while the inbox is full.
          format: int64
          type: integer
        entity:
          type: string
        topic:
          type: string
      required:
        - topic
        - entity
        - behind
      type: object
    Subscriptions:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        subscriptions:
          items:
            $ref: "#/components/schemas/Subscription"
          type:
            - array
            - "null"
      required:
        - subscriptions
      type: object
    Symptom:
      additionalProperties: false
      properties:
        cause:
          description: What it follows from, if that is known. It then starts no alert of its own.
          type: string
        entity:
          type: string
        host:
          type: string
        id:
          description: The same for as long as the same thing is wrong.
          type: string
        kind:
          description: Such as capability_down or host_down.
          type: string
        subject:
          description: A capability, a queue, an account or a schedule, if the kind has one.
          type: string
        summary:
          type: string
      required:
        - id
        - kind
        - summary
      type: object
    Symptoms:
      additionalProperties: false
      properties:
        symptoms:
          items:
            $ref: "#/components/schemas/Symptom"
          type:
            - array
            - "null"
      required:
        - symptoms
      type: object
    Tally:
      additionalProperties: false
      properties:
        incidents:
          $ref: "#/components/schemas/Incidents"
        name:
          type: string
        work:
          $ref: "#/components/schemas/Work"
          description: Null if the shared store could not be read.
      required:
        - name
        - work
        - incidents
      type: object
    TargetGroup:
      additionalProperties: false
      properties:
        labels:
          $ref: "#/components/schemas/TargetLabels"
        targets:
          description: The one address at which to scrape it.
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - targets
        - labels
      type: object
    TargetLabels:
      additionalProperties: false
      properties:
        __scheme__:
          enum:
            - http
            - https
          type: string
        instance:
          description: The host's name.
          type: string
      required:
        - instance
        - __scheme__
      type: object
    Task:
      additionalProperties: false
      properties:
        about:
          description: "Set by Rig alone: schedule/NAME or webhook/NAME, of its creator."
          type: string
        attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        attempt:
          description: Claims so far. It only rises, so it can fence a write to another system.
          format: int64
          type: integer
        awaits:
          description: "What it is parked for: approval/ID, effect/ID, task/ID or time."
          type: string
        body:
          type: string
        budget:
          items:
            $ref: "#/components/schemas/TaskBudget"
          type:
            - array
            - "null"
        checkpoint: {}
        claimant:
          description: The last.
          type: string
        closed_at:
          format: date-time
          type: string
        created_at:
          format: date-time
          type: string
        creator:
          type: string
        deadline:
          format: date-time
          type: string
        expires_at:
          description: When its claim runs out.
          format: date-time
          type: string
        failures:
          format: int64
          type: integer
        grants:
          description: "Absent: its claimant keeps all of its own."
          items:
            type: string
          type:
            - array
            - "null"
        id:
          type: string
        max_attempts:
          format: int64
          type: integer
        needs:
          items:
            type: string
          type:
            - array
            - "null"
        notify:
          type: boolean
        parent:
          type: string
        priority:
          format: int64
          type: integer
        queue:
          type: string
        ready_at:
          description: The end of its last backoff.
          format: date-time
          type: string
        reason:
          description: Why its last attempt ended, or it was cancelled.
          type: string
        result: {}
        result_attachments:
          items:
            $ref: "#/components/schemas/Attachment"
          type:
            - array
            - "null"
        review:
          type: boolean
        state:
          enum:
            - blocked
            - open
            - claimed
            - review
            - done
            - failed
            - cancelled
          type: string
        title:
          type: string
        trace:
          type: string
        workflow:
          type: string
      required:
        - id
        - queue
        - title
        - state
        - creator
        - attempt
        - failures
        - max_attempts
        - created_at
        - trace
      type: object
    TaskBudget:
      additionalProperties: false
      properties:
        limit:
          format: double
          type: number
        unit:
          type: string
        used:
          description: Reserved or spent.
          format: double
          type: number
      required:
        - unit
        - limit
        - used
      type: object
    Tasks:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        tasks:
          items:
            $ref: "#/components/schemas/Task"
          type:
            - array
            - "null"
      required:
        - tasks
      type: object
    TierUsage:
      additionalProperties: false
      properties:
        bytes:
          format: int64
          type: integer
        count:
          format: int64
          type: integer
        evicted:
          description: Entries evicted so far.
          format: int64
          type: integer
        max_age:
          type:
            - string
            - "null"
        max_bytes:
          format: int64
          type: integer
        max_count:
          format: int64
          type: integer
        pinned_bytes:
          format: int64
          type: integer
        pinned_count:
          format: int64
          type: integer
      required:
        - bytes
        - count
        - pinned_bytes
        - pinned_count
        - evicted
        - max_bytes
        - max_count
        - max_age
      type: object
    Token:
      additionalProperties: false
      properties:
        created_at:
          format: date-time
          type: string
        creator:
          type: string
        expires_at:
          format: date-time
          type:
            - string
            - "null"
        grants:
          description: What it allows now.
          items:
            type: string
          type:
            - array
            - "null"
        id:
          type: string
        local:
          description: It is the one in the host's owner.token; revoking it writes a new one there.
          type: boolean
        name:
          description: Of the person or entity.
          type: string
        revoked_at:
          format: date-time
          type:
            - string
            - "null"
        role:
          enum:
            - owner
            - operator
            - watcher
            - entity
          type: string
        token:
          description: The secret. It is shown once, when the token is made.
          type: string
      required:
        - id
        - name
        - role
        - grants
        - creator
        - created_at
        - expires_at
        - revoked_at
      type: object
    TokenCount:
      additionalProperties: false
      properties:
        cache_write:
          format: int64
          type: integer
        cached_input:
          format: int64
          type: integer
        input:
          description: That were not cached.
          format: int64
          type: integer
        output:
          format: int64
          type: integer
      required:
        - input
        - cached_input
        - cache_write
        - output
      type: object
    Tokens:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        tokens:
          items:
            $ref: "#/components/schemas/Token"
          type:
            - array
            - "null"
      required:
        - tokens
      type: object
    Topic:
      additionalProperties: false
      properties:
        last_at:
          format: date-time
          type: string
        name:
          type: string
        posts:
          format: int64
          type: integer
      required:
        - name
        - posts
        - last_at
      type: object
    Topics:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        topics:
          items:
            $ref: "#/components/schemas/Topic"
          type:
            - array
            - "null"
      required:
        - topics
      type: object
    Total:
      additionalProperties: false
      properties:
        bytes:
          format: int64
          type: integer
        max_bytes:
          format: int64
          type:
            - integer
            - "null"
      required:
        - bytes
        - max_bytes
      type: object
    Trace:
      additionalProperties: false
      properties:
        approvals:
          items:
            $ref: "#/components/schemas/Approval"
          type:
            - array
            - "null"
        cost:
          description: What was reserved against budgets. Spending that nobody reported is not known.
          items:
            $ref: "#/components/schemas/Cost"
          type:
            - array
            - "null"
        cut:
          description: A list has more.
          type: boolean
        effects:
          items:
            $ref: "#/components/schemas/Effect"
          type:
            - array
            - "null"
        id:
          type: string
        jobs:
          description: The runs of on-demand entities, with what each cost. One may serve several traces.
          items:
            $ref: "#/components/schemas/Job"
          type:
            - array
            - "null"
        memories:
          items:
            $ref: "#/components/schemas/Memory"
          type:
            - array
            - "null"
        messages:
          items:
            $ref: "#/components/schemas/Message"
          type:
            - array
            - "null"
        runs:
          items:
            $ref: "#/components/schemas/TracedRun"
          type:
            - array
            - "null"
        tasks:
          items:
            $ref: "#/components/schemas/Task"
          type:
            - array
            - "null"
      required:
        - id
        - messages
        - tasks
        - runs
        - jobs
        - memories
        - approvals
        - effects
        - cost
      type: object
    TracedRun:
      additionalProperties: false
      properties:
        at:
          description: When it first did.
          format: date-time
          type: string
        entity:
          type: string
        host:
          type: string
        id:
          type: string
      required:
        - id
        - entity
        - host
        - at
      type: object
    Transcript:
      additionalProperties: false
      properties:
        entity:
          type: string
        id:
          type: string
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        steps:
          items:
            $ref: "#/components/schemas/Step"
          type:
            - array
            - "null"
      required:
        - id
        - entity
        - steps
      type: object
    TranscriptHead:
      additionalProperties: false
      properties:
        awaits:
          description: What that is parked for.
          type: string
        ended_at:
          format: date-time
          type: string
        entity:
          type: string
        id:
          type: string
        started_at:
          format: date-time
          type: string
        state:
          description: Of its message or task.
          type: string
        steps:
          format: int64
          type: integer
      required:
        - id
        - entity
        - state
        - steps
        - started_at
      type: object
    Transcripts:
      additionalProperties: false
      properties:
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
        transcripts:
          items:
            $ref: "#/components/schemas/TranscriptHead"
          type:
            - array
            - "null"
      required:
        - transcripts
      type: object
    Undoing:
      additionalProperties: false
      properties:
        dry_run:
          description: Only count.
          type: boolean
        run:
          type: string
      required:
        - run
      type: object
    Usage:
      additionalProperties: false
      properties:
        backlog:
          $ref: "#/components/schemas/TierUsage"
          description: Episodes that were evicted, and wait to be condensed.
        entity:
          type: string
        history:
          $ref: "#/components/schemas/TierUsage"
          description: Versions that were superseded, and proposals that were rejected.
        proposed:
          $ref: "#/components/schemas/TierUsage"
          description: Facts that wait for review.
        store:
          $ref: "#/components/schemas/Total"
        tiers:
          additionalProperties:
            $ref: "#/components/schemas/TierUsage"
          type: object
        total:
          $ref: "#/components/schemas/Total"
      required:
        - entity
        - tiers
        - history
        - proposed
        - backlog
        - total
        - store
      type: object
    User:
      additionalProperties: false
      properties:
        gid:
          format: int32
          minimum: 0
          type: integer
        groups:
          items:
            format: int32
            minimum: 0
            type: integer
          type:
            - array
            - "null"
        uid:
          format: int32
          minimum: 0
          type: integer
      required:
        - uid
        - gid
        - groups
      type: object
    Verdict:
      additionalProperties: false
      properties:
        digest:
          description: Of the action that was seen. Approving needs it.
          type: string
        reason:
          type: string
      type: object
    Version:
      additionalProperties: false
      properties:
        approval:
          description: The id of the one that makes it active, while that is pending.
          type: string
        created_at:
          format: date-time
          type: string
        description:
          type: string
        difference:
          description: "Likewise: from its parent."
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        kind:
          enum:
            - workflow
            - skill
          type: string
        name:
          type: string
        needs:
          description: The tools that it uses.
          items:
            type: string
          type:
            - array
            - "null"
        parent:
          description: The version that it was made from. Absent for that of the file.
          format: int64
          type: integer
        passed:
          description: Its last evaluation. Absent before the first.
          type: boolean
        proposer:
          type: string
        reason:
          type: string
        state:
          enum:
            - proposed
            - active
            - replaced
            - rolled_back
          type: string
        text:
          description: Only if one routine was asked for.
          type: string
        version:
          format: int64
          type: integer
      required:
        - kind
        - version
        - state
        - description
        - name
      type: object
    Versions:
      additionalProperties: false
      properties:
        versions:
          items:
            $ref: "#/components/schemas/Version"
          type:
            - array
            - "null"
      required:
        - versions
      type: object
    Wedge:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        reason:
          type: string
        rule:
          enum:
            - cpu
            - rss
            - silent
            - frozen
            - probe
          type: string
      required:
        - at
        - rule
        - reason
      type: object
    Work:
      additionalProperties: false
      properties:
        dead_letters:
          format: int64
          type: integer
        failed_jobs:
          description: Failed, stalled, timed out or lost.
          format: int64
          type: integer
        failed_tasks:
          format: int64
          type: integer
        jobs:
          description: That succeeded.
          format: int64
          type: integer
        mail:
          description: Messages that were handled.
          format: int64
          type: integer
        pending_approvals:
          description: Now, however old.
          format: int64
          type: integer
        refused_jobs:
          description: Rate limited, in need of a login, or over budget.
          format: int64
          type: integer
        schedules:
          description: Times that one fired.
          format: int64
          type: integer
        settled:
          additionalProperties:
            format: double
            type: number
          description: What agents have themselves settled against budgets, by unit.
          type: object
        spend:
          $ref: "#/components/schemas/Spend"
          description: Of the jobs that ended.
        tasks:
          description: That were done.
          format: int64
          type: integer
        unknown_effects:
          description: Likewise.
          format: int64
          type: integer
      required:
        - jobs
        - tasks
        - mail
        - schedules
        - failed_jobs
        - refused_jobs
        - failed_tasks
        - dead_letters
        - spend
        - pending_approvals
        - unknown_effects
      type: object
  securitySchemes:
    token:
      scheme: bearer
      type: http
info:
  description: "The API of rigd. Errors are RFC 9457 problems, whose type is urn:rig: and a code."
  title: Rig
  version: "1"
openapi: 3.1.0
paths:
  /healthz:
    get:
      operationId: health
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - {}
        - token: []
      summary: Say whether the daemon's own loops are turning; needs no token on loopback
  /hooks/{entity}/{name}:
    post:
      operationId: hook
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: entity
          required: true
          schema:
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          "*/*": {}
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Hooked"
          description: OK
      security:
        - {}
        - token: []
      summary: Give an entity the work of one of its webhooks; the token is the webhook's secret, or X-Hub-Signature-256 signs the body with it
  /metrics:
    get:
      operationId: metrics
      responses:
        "200":
          content:
            text/plain: {}
          description: OK
      security:
        - {}
        - token: []
      summary: Serve the gauges to Prometheus; needs no token on loopback
  /v1/accounts:
    get:
      operationId: accounts
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Accounts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List accounts, with their runs and holds
  /v1/accounts/{name}/resume:
    post:
      operationId: resume-account
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Let a held account try again at once
  /v1/alerts:
    get:
      operationId: alerts
      parameters:
        - description: Also list the silences that have ended in the last day.
          explode: false
          in: query
          name: ended
          schema:
            description: Also list the silences that have ended in the last day.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Alerts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the alerts that fire, and the silences
  /v1/alerts/ack:
    post:
      operationId: acknowledgeAlerts
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Acknowledgement"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Alerts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop the repeats of some alerts, or of all
  /v1/alerts/test:
    post:
      operationId: testReceivers
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Receivers"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Send a test to each of this host's receivers
  /v1/approvals:
    get:
      operationId: approvals
      parameters:
        - explode: false
          in: query
          name: state
          schema:
            enum:
              - pending
              - approved
              - denied
              - revoked
              - expired
              - redeemed
            type: string
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approvals"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List approvals
    post:
      operationId: propose
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Proposal"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Propose an exact action, which the policy or a person decides on
  /v1/approvals/{id}:
    get:
      operationId: approval
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: How long to wait, up to 5m.
          explode: false
          in: query
          name: wait
          schema:
            description: How long to wait, up to 5m.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get an approval, waiting for its decision if asked to
  /v1/approvals/{id}/approve:
    post:
      operationId: approve-approval
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Verdict"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Let the action with this digest be redeemed once; people only
  /v1/approvals/{id}/deny:
    post:
      operationId: deny-approval
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Verdict"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Refuse an action; people only
  /v1/approvals/{id}/redeem:
    post:
      operationId: redeem
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Redemption"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Use an approval up, for that exact action
  /v1/approvals/{id}/revoke:
    post:
      operationId: revoke-approval
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Verdict"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take back an approval that has not been redeemed
  /v1/attachments:
    post:
      operationId: upload
      requestBody:
        content:
          application/octet-stream:
            schema:
              contentMediaType: application/octet-stream
              format: binary
              type: string
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Attachment"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store a body of up to 16 MiB under its hash, to be attached within a day
  /v1/attachments/{hash}:
    get:
      operationId: download
      parameters:
        - in: path
          name: hash
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/octet-stream:
              schema:
                contentMediaType: application/octet-stream
                format: binary
                type: string
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get an attachment's content
  /v1/audit:
    get:
      operationId: ledger
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Ledger"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the ledger
  /v1/audit/verify:
    get:
      operationId: verify
      parameters:
        - description: That of an earlier verification, which the chain must still pass through.
          explode: false
          in: query
          name: head
          schema:
            description: That of an earlier verification, which the chain must still pass through.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Audit"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Follow the ledger's chain, and name each entry that was edited or is missing
  /v1/backup:
    get:
      operationId: download-backup
      parameters:
        - description: Copy this host's own replica, which needs no quorum and may lack recent writes.
          explode: false
          in: query
          name: stale
          schema:
            description: Copy this host's own replica, which needs no quorum and may lack recent writes.
            type: boolean
      responses:
        "200":
          content:
            application/gzip:
              schema:
                contentMediaType: application/octet-stream
                format: binary
                type: string
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a backup of the shared store, and stream it
    post:
      operationId: back-up
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Backup"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: "Make a backup now as the schedule would: in backup.dir, and handed to backup.command"
  /v1/beat:
    post:
      operationId: beat
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Report progress, from a run
  /v1/board:
    get:
      operationId: topics
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Topics"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the topics
  /v1/board/{topic}:
    get:
      operationId: posts
      parameters:
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: Only the posts that follow the one with this id.
          explode: false
          in: query
          name: after
          schema:
            description: Only the posts that follow the one with this id.
            type: string
        - description: How long to wait for a post if there is none, up to 5m.
          explode: false
          in: query
          name: wait
          schema:
            description: How long to wait for a post if there is none, up to 5m.
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Posts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Read a topic
    post:
      operationId: post
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: topic
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewPost"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Created"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Post on a topic
  /v1/budgets:
    get:
      operationId: budgets
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Budgets"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the entities' budgets, with what is used of each
  /v1/capabilities:
    get:
      operationId: capabilities
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Capabilities"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List capabilities, with their states, evidence and root causes
  /v1/capabilities/{name}/proof:
    post:
      operationId: prove
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Proof"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Report proof or a failure, from the entity that declares the capability
  /v1/console/links:
    post:
      operationId: console-link
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewLink"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Link"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a link that signs a browser in once, as the caller; people only
  /v1/console/session:
    delete:
      operationId: sign-out
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SignedOut"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End the calling session, or all that the calling token has opened on this host
    get:
      operationId: session
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Session"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say who the caller is, and what it may do
  /v1/costs:
    get:
      operationId: costs
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: account
          schema:
            type: string
        - description: Sums start with the UTC day that holds it.
          explode: false
          in: query
          name: since
          schema:
            description: Sums start with the UTC day that holds it.
            format: date-time
            type: string
        - description: "Default: entity."
          explode: false
          in: query
          name: by
          schema:
            description: "Default: entity."
            enum:
              - entity
              - account
              - day
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Costs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Sum what jobs have cost, by entity, account or day
  /v1/discovery:
    get:
      operationId: discovery
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/TargetGroup"
                type:
                  - array
                  - "null"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the hosts for Prometheus's HTTP service discovery
  /v1/doctor:
    get:
      operationId: doctor
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Diagnosis"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Check what commonly goes wrong, on every host
  /v1/effects:
    get:
      operationId: effects
      parameters:
        - explode: false
          in: query
          name: state
          schema:
            enum:
              - intended
              - done
              - failed
              - unknown
            type: string
        - explode: false
          in: query
          name: operation
          schema:
            type: string
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Effects"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List effects
    post:
      operationId: intend
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Intent"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Effect"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Record the intent to make an outside call; make it only after a 201
  /v1/effects/{id}:
    get:
      operationId: effect
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Effect"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get an effect
  /v1/effects/{id}/receipt:
    post:
      operationId: report
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EffectOutcome"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Effect"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Record the outcome of one's own intent
  /v1/effects/{id}/settle:
    post:
      operationId: settle-effect
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/EffectOutcome"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Effect"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say whether an effect that is unknown happened; people only
  /v1/entities:
    get:
      operationId: status
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Instances"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List every instance, with why it is in its state
  /v1/entities/{name}/exec:
    post:
      operationId: exec
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Exec"
        required: true
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/Execution"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say how to execute a command as an entity on this machine; its token lasts while the reply is open
  /v1/entities/{name}/logs:
    get:
      operationId: logs
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "One instance, numbered from 0. Default: all."
          explode: false
          in: query
          name: instance
          schema:
            default: -1
            description: "One instance, numbered from 0. Default: all."
            format: int64
            minimum: -1
            type: integer
        - description: "Lines from the end. Default: all that is kept."
          explode: false
          in: query
          name: tail
          schema:
            default: -1
            description: "Lines from the end. Default: all that is kept."
            format: int64
            minimum: -1
            type: integer
        - description: Keep the stream open for more.
          explode: false
          in: query
          name: follow
          schema:
            description: Keep the stream open for more.
            type: boolean
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/LogLine"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stream an entity's output, one JSON object a line
  /v1/entities/{name}/move:
    post:
      operationId: move
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Move"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Instances"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Move instances to another host, and return when that one has them
  /v1/entities/{name}/prompt:
    get:
      operationId: prompt
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: Show the run that sending this would start, in place of the next.
          explode: false
          in: query
          name: text
          schema:
            description: Show the run that sending this would start, in place of the next.
            maxLength: 8192
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Prompt"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show what an on-demand entity's next run would read, and change nothing
  /v1/entities/{name}/restart:
    post:
      operationId: restart
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "One instance, numbered from 0. Default: all."
          explode: false
          in: query
          name: instance
          schema:
            default: -1
            description: "One instance, numbered from 0. Default: all."
            format: int64
            minimum: -1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Instances"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Order a restart, and return when it is done
  /v1/entities/{name}/runs:
    get:
      operationId: runs
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Runs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List an entity's runs, newest first
  /v1/entities/{name}/samples:
    get:
      operationId: samples
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "Numbered from 0. Default: 0."
          explode: false
          in: query
          name: instance
          schema:
            description: "Numbered from 0. Default: 0."
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Samples"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get the last day of an instance's CPU and memory, with its wedges
  /v1/entities/{name}/start:
    post:
      operationId: start
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "One instance, numbered from 0. Default: all."
          explode: false
          in: query
          name: instance
          schema:
            default: -1
            description: "One instance, numbered from 0. Default: all."
            format: int64
            minimum: -1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Instances"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Order a start, and return when it is done
  /v1/entities/{name}/stop:
    post:
      operationId: stop
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: "One instance, numbered from 0. Default: all."
          explode: false
          in: query
          name: instance
          schema:
            default: -1
            description: "One instance, numbered from 0. Default: all."
            format: int64
            minimum: -1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Instances"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Order a stop, and return when it is done
  /v1/evals:
    post:
      operationId: evaluate
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewEval"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Created"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Mail an entity the cases of a workflow or a skill to run; the reply is the report; people only
  /v1/events:
    get:
      operationId: events
      parameters:
        - description: A type of event, in which * stands for any text.
          explode: false
          in: query
          name: type
          schema:
            description: A type of event, in which * stands for any text.
            type: string
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The id of a task, whose whole history is kept as long as it is.
          explode: false
          in: query
          name: task
          schema:
            description: The id of a task, whose whole history is kept as long as it is.
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - explode: false
          in: query
          name: since
          schema:
            format: date-time
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Events"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List events
  /v1/fleet:
    get:
      operationId: fleet
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Fleet"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say how this host stands in its fleet, and how many failures that survives
  /v1/fleet/init:
    post:
      operationId: init-fleet
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Founding"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Start a fleet whose rqlite Rig manages, with this host's data
  /v1/fleet/invite:
    post:
      operationId: invite
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewInvitation"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Invitation"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make an invitation for one host
  /v1/fleet/join:
    post:
      operationId: join-fleet
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Joining"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Join a fleet, with this host's data
  /v1/fleet/leave:
    post:
      operationId: leave-fleet
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Forcing"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Departure"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Hand over this host's instances and its vote, stop its agents and leave
  /v1/fleet/rotate:
    post:
      operationId: rotate-secret
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a managed fleet a new secret, and return when the old one is void
  /v1/halt:
    post:
      operationId: halt
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HaltOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Halts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop the runs of an entity or of the fleet, start no more and refuse redemptions; needs no quorum
  /v1/halts:
    get:
      operationId: halts
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Halts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the halts in force, as this host knows them
  /v1/hosts:
    get:
      operationId: hosts
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Hosts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the hosts, with their vitals
  /v1/hosts/{name}:
    delete:
      operationId: remove-host
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take a dead host out of the fleet
  /v1/hosts/{name}/drain:
    post:
      operationId: drain
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Forcing"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Move a host's movable instances elsewhere, and return when they have moved
  /v1/hosts/{name}/undrain:
    post:
      operationId: undrain
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Let a host be given movable instances again
  /v1/inbox:
    get:
      operationId: inbox
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Default: waiting, which is delayed, queued or delivered."
          explode: false
          in: query
          name: state
          schema:
            description: "Default: waiting, which is delayed, queued or delivered."
            enum:
              - waiting
              - dead
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Messages"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Look at an inbox without taking anything
  /v1/inbox/ack:
    post:
      operationId: acknowledge
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Receipts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Mark mail as handled
  /v1/inbox/receive:
    post:
      operationId: receive
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Pickup"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Messages"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take mail, waiting for it if asked to
  /v1/inbox/release:
    post:
      operationId: release
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Receipts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give mail back, to be delivered again at once
  /v1/inbox/stream:
    get:
      operationId: follow
      parameters:
        - description: "Whose inbox. Default: the caller's."
          explode: false
          in: query
          name: entity
          schema:
            description: "Whose inbox. Default: the caller's."
            type: string
        - description: "Start after the message with this id. Default: with the mail that is unhandled."
          explode: false
          in: query
          name: after
          schema:
            description: "Start after the message with this id. Default: with the mail that is unhandled."
            type: string
        - description: The same, and it comes first.
          in: header
          name: Last-Event-ID
          schema:
            description: The same, and it comes first.
            type: string
      responses:
        "200":
          content:
            text/event-stream:
              schema:
                $ref: "#/components/schemas/Message"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Follow an inbox as server-sent events, without taking anything
  /v1/jobs:
    get:
      operationId: jobs
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: account
          schema:
            type: string
        - description: Sums start with the UTC day that holds it.
          explode: false
          in: query
          name: since
          schema:
            description: Sums start with the UTC day that holds it.
            format: date-time
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Jobs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the jobs of on-demand entities with their outcomes and costs, newest first
  /v1/locks:
    get:
      operationId: locks
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Locks"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the locks that are held
    post:
      operationId: lock
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewLock"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Lock"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take a lock, waiting for it if asked to
  /v1/locks/{id}/release:
    post:
      operationId: unlock
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Release a lock
  /v1/locks/{id}/renew:
    post:
      operationId: renew-lock
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/LockTerm"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Lock"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a lock last longer
  /v1/memories:
    get:
      operationId: recall
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: Any text. Without it, they come by time.
          explode: false
          in: query
          name: q
          schema:
            description: Any text. Without it, they come by time.
            type: string
        - explode: false
          in: query
          name: tier
          schema:
            type: string
        - explode: false
          in: query
          name: key
          schema:
            type: string
        - explode: false
          in: query
          name: conversation
          schema:
            type: string
        - description: Or the actor, of a memory that names no author.
          explode: false
          in: query
          name: author
          schema:
            description: Or the actor, of a memory that names no author.
            type: string
        - explode: false
          in: query
          name: tag
          schema:
            type: string
        - explode: false
          in: query
          name: run
          schema:
            type: string
        - description: Only those that cite it.
          explode: false
          in: query
          name: source
          schema:
            description: Only those that cite it.
            type: string
        - description: Only what happened at or after it.
          explode: false
          in: query
          name: since
          schema:
            description: Only what happened at or after it.
            format: date-time
            type: string
        - description: Only what happened before it.
          explode: false
          in: query
          name: until
          schema:
            description: Only what happened before it.
            format: date-time
            type: string
        - description: What was current then.
          explode: false
          in: query
          name: as_of
          schema:
            description: What was current then.
            format: date-time
            type: string
        - description: The facts that wait for review, in place of what is current.
          explode: false
          in: query
          name: proposed
          schema:
            description: The facts that wait for review, in place of what is current.
            type: boolean
        - description: "Which come first, without q. Default: newest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first, without q. Default: newest."
            enum:
              - newest
              - oldest
            type: string
        - description: Leave out the entity's spaces, which a search by q takes in.
          explode: false
          in: query
          name: own
          schema:
            description: Leave out the entity's spaces, which a search by q takes in.
            type: boolean
        - description: Account for each score.
          explode: false
          in: query
          name: explain
          schema:
            description: Account for each score.
            type: boolean
        - description: Do not count this as a use.
          explode: false
          in: query
          name: peek
          schema:
            description: Do not count this as a use.
            type: boolean
        - description: Without quorum, read a local replica.
          explode: false
          in: query
          name: stale
          schema:
            description: Without quorum, read a local replica.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memories"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List or search an entity's memories, best first
    post:
      operationId: remember
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewMemory"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Stored"
          description: Created
        "202":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Stored"
          description: There is no quorum, and the episodic memory is spooled
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store a memory
  /v1/memories/consolidate:
    post:
      operationId: consolidate
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Consolidation"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consolidated"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Condense some episodes now
  /v1/memories/context:
    get:
      operationId: context
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
        - description: What the prompt is about. Without it, the latest episodes are recalled.
          explode: false
          in: query
          name: q
          schema:
            description: What the prompt is about. Without it, the latest episodes are recalled.
            type: string
        - description: "Default: 16384."
          explode: false
          in: query
          name: max_bytes
          schema:
            description: "Default: 16384."
            format: int64
            maximum: 1048576
            minimum: 256
            type: integer
        - description: Do not count this as a use.
          explode: false
          in: query
          name: peek
          schema:
            description: Do not count this as a use.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Context"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get the text to put in a prompt
  /v1/memories/dry-run:
    get:
      operationId: dry-run
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
        - description: "A tier, or history. Default: the whole entity."
          explode: false
          in: query
          name: tier
          schema:
            description: "A tier, or history. Default: the whole entity."
            type: string
        - description: The whole store, in place of an entity.
          explode: false
          in: query
          name: store
          schema:
            description: The whole store, in place of an entity.
            type: boolean
        - explode: false
          in: query
          name: max_bytes
          schema:
            format: int64
            maximum: 1000000000000000
            minimum: 1
            type: integer
        - explode: false
          in: query
          name: max_count
          schema:
            format: int64
            maximum: 1000000000
            minimum: 1
            type: integer
        - description: As in 30d.
          explode: false
          in: query
          name: max_age
          schema:
            description: As in 30d.
            type: string
        - description: "Of the memories listed. Default: 100."
          explode: false
          in: query
          name: limit
          schema:
            description: "Of the memories listed. Default: 100."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Outcome"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show what a smaller budget would remove
  /v1/memories/erase:
    post:
      operationId: erase
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Erasure"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Removal"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove every memory of an entity or a space
  /v1/memories/export:
    get:
      operationId: export
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/Memory"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stream every memory of an entity, current or not, one JSON object a line
  /v1/memories/import:
    post:
      operationId: import
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
      requestBody:
        content:
          application/x-ndjson:
            schema:
              $ref: "#/components/schemas/NewMemory"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Imported"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store the memories in JSON Lines that are not there yet; the body may be of any size
  /v1/memories/spool:
    get:
      operationId: spool
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Spool"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List an entity's memories that wait on this host, or were set aside
  /v1/memories/undo:
    post:
      operationId: undo
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Undoing"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Removal"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove all that a run wrote, and bring back what that superseded
  /v1/memories/usage:
    get:
      operationId: usage
      parameters:
        - description: An entity, or space:NAME. An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity, or space:NAME. An entity's token implies it.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Usage"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show what each tier holds, beside its budget
  /v1/memories/{id}:
    delete:
      operationId: forget
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Removal"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Forget a memory, with its history and what was derived from it
    get:
      operationId: memory
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memory"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get a memory, current or not
  /v1/memories/{id}/accept:
    post:
      operationId: accept
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a proposed fact current; people only
  /v1/memories/{id}/correct:
    post:
      operationId: correct
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Correction"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Stored"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Supersede a memory, if it is still current
  /v1/memories/{id}/history:
    get:
      operationId: history
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Memories"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the versions of a memory, newest first
  /v1/memories/{id}/reject:
    post:
      operationId: reject
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Turn a proposed fact down; people only
  /v1/messages:
    get:
      operationId: search
      parameters:
        - description: Words that are all somewhere in the body, in any case.
          explode: false
          in: query
          name: q
          schema:
            description: Words that are all somewhere in the body, in any case.
            type: string
        - explode: false
          in: query
          name: to
          schema:
            type: string
        - explode: false
          in: query
          name: from
          schema:
            type: string
        - explode: false
          in: query
          name: thread
          schema:
            type: string
        - explode: false
          in: query
          name: kind
          schema:
            enum:
              - request
              - response
              - delegate
              - escalate
            type: string
        - explode: false
          in: query
          name: state
          schema:
            enum:
              - delayed
              - queued
              - delivered
              - handled
              - expired
              - dead
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Messages"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Find mail that the caller sent or may read
    post:
      operationId: send
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewMessage"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Sent"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Send a message, and wait for the reply if asked to
  /v1/messages/{id}:
    delete:
      operationId: discard
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove a dead letter, or mail whose delay has not ended
    get:
      operationId: message
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get a message, and how far it has come
  /v1/messages/{id}/handled:
    post:
      operationId: mark-handled
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Mark a message that waits as handled, without taking it
  /v1/messages/{id}/reply:
    get:
      operationId: reply
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: How long to wait, up to 5m.
          explode: false
          in: query
          name: wait
          schema:
            description: How long to wait, up to 5m.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Sent"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Look for the reply to a message, without taking it
    post:
      operationId: take-reply
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: How long to wait, up to 5m.
          explode: false
          in: query
          name: wait
          schema:
            description: How long to wait, up to 5m.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Sent"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Look for the reply to a message, and mark it as handled
  /v1/messages/{id}/requeue:
    post:
      operationId: requeue
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a dead letter a fresh set of attempts
  /v1/plans:
    post:
      operationId: propose-plan
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewPlan"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Propose a file plan, whose approval shows its dry run
  /v1/plans/dry-run:
    post:
      operationId: try-plan
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewPlan"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DryRun"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say what a file plan would do, and record nothing
  /v1/plans/{id}/apply:
    post:
      operationId: apply-plan
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Redeem a file plan's approval, and wait up to a minute for its host to apply it
  /v1/plans/{id}/rollback:
    post:
      operationId: roll-back-plan
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Approval"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Put the files back as they were; people only
  /v1/queues:
    get:
      operationId: queues
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queues"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Count the unfinished tasks of each queue
  /v1/reload:
    post:
      operationId: reload
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reloaded"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Read the configuration again; a bad one changes nothing
  /v1/report:
    get:
      operationId: report-since
      parameters:
        - description: "Default: 24 hours ago."
          explode: false
          in: query
          name: since
          schema:
            description: "Default: 24 hours ago."
            format: date-time
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Report"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Count work done, failures and spend since a time, and what waits for a person
  /v1/reservations:
    get:
      operationId: reservations
      parameters:
        - explode: false
          in: query
          name: state
          schema:
            enum:
              - reserved
              - settled
              - refunded
            type: string
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reservations"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List reservations
    post:
      operationId: reserve
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Spending"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reservation"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Set an amount aside, in every budget that applies or in none
  /v1/reservations/{id}/refund:
    post:
      operationId: refund
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reservation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a reservation back; only a person can once it is settled
  /v1/reservations/{id}/settle:
    post:
      operationId: settle
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Settlement"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Reservation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Record what was really spent
  /v1/resume:
    post:
      operationId: resume
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HaltOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Halts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Lift a halt
  /v1/schedules:
    get:
      operationId: schedules
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Schedules"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List schedules, with their next times
    post:
      operationId: set-schedule
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSchedule"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Schedule"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Add a schedule beside those of an entity's spec, or change one
  /v1/schedules/{name}:
    delete:
      operationId: remove-schedule
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity's token implies it.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove a schedule that is not in a spec
  /v1/shutdown:
    post:
      operationId: shutdown
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop every agent, and then the daemon
  /v1/silences:
    post:
      operationId: silence
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSilence"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Silence"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Keep the alerts that match from being sent, for a time
  /v1/silences/{id}:
    delete:
      operationId: unsilence
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a silence
  /v1/specs:
    get:
      operationId: specs
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Specs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the fleet's names, and where each is declared
    post:
      operationId: apply
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Application"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Plan"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store specs for the whole fleet, or show what that would change
  /v1/specs/{name}:
    delete:
      operationId: remove-spec
      parameters:
        - in: path
          name: name
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove a spec that was applied, and keep its memory and mail
  /v1/subscriptions:
    get:
      operationId: subscriptions
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Subscriptions"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List subscriptions to topics
  /v1/subscriptions/{topic}:
    delete:
      operationId: unsubscribe
      parameters:
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: "Whose inbox. Default: the caller's."
          explode: false
          in: query
          name: entity
          schema:
            description: "Whose inbox. Default: the caller's."
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a subscription
    post:
      operationId: subscribe
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: "Whose inbox. Default: the caller's."
          explode: false
          in: query
          name: entity
          schema:
            description: "Whose inbox. Default: the caller's."
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have each later post of a topic come as mail
  /v1/symptoms:
    get:
      operationId: symptoms
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Symptoms"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Look at the whole fleet, and list what is wrong now
  /v1/tasks:
    get:
      operationId: tasks
      parameters:
        - explode: false
          in: query
          name: queue
          schema:
            type: string
        - explode: false
          in: query
          name: state
          schema:
            enum:
              - unfinished
              - blocked
              - open
              - claimed
              - review
              - done
              - failed
              - cancelled
            type: string
        - explode: false
          in: query
          name: parent
          schema:
            type: string
        - explode: false
          in: query
          name: trace
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: "Which come first. Default: oldest."
          explode: false
          in: query
          name: order
          schema:
            description: "Which come first. Default: oldest."
            enum:
              - oldest
              - newest
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tasks"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List tasks
    post:
      operationId: add-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewTask"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Created"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Add a task to a queue
  /v1/tasks/claim:
    post:
      operationId: claim
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Bid"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Claim"
          description: OK
        "204":
          description: There is no task to take
      summary: Take a task, waiting for one if asked to
  /v1/tasks/{id}:
    get:
      operationId: task
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: How long to wait, up to 5m.
          explode: false
          in: query
          name: wait
          schema:
            description: How long to wait, up to 5m.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get a task, waiting for it to finish or to be ready for review if asked to
  /v1/tasks/{id}/accept:
    post:
      operationId: accept-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Reason"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a task that is in review done
  /v1/tasks/{id}/cancel:
    post:
      operationId: cancel-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Reason"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a task, with its subtasks and the tasks that need it
  /v1/tasks/{id}/complete:
    post:
      operationId: complete-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Completion"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a claim with a result
  /v1/tasks/{id}/fail:
    post:
      operationId: fail-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Failure"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a claim as a failed attempt
  /v1/tasks/{id}/reject:
    post:
      operationId: reject-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Reason"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Send a task that is in review back, as a failed attempt
  /v1/tasks/{id}/release:
    post:
      operationId: release-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Handback"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a task back without using up an attempt
  /v1/tasks/{id}/renew:
    post:
      operationId: renew-claim
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Renewal"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a claim last longer, and save a checkpoint
  /v1/tasks/{id}/retry:
    post:
      operationId: retry-task
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Reason"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Task"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a task that failed or was cancelled a fresh set of attempts
  /v1/tokens:
    get:
      operationId: tokens
      parameters:
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tokens"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the tokens, with what each allows
    post:
      operationId: create-token
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewToken"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Mint a token for an entity, or for a person in a role
  /v1/tokens/{id}:
    delete:
      operationId: revoke-token
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Token"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a token at once, with any request that is using it
  /v1/traces/{id}:
    get:
      operationId: trace
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Trace"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show the mail, tasks, runs, memories and cost of one chain of causes
  /v1/transcripts:
    get:
      operationId: transcripts
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Transcripts"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List an entity's transcripts, newest first
  /v1/transcripts/{id}:
    get:
      operationId: transcript
      parameters:
        - in: path
          name: id
          required: true
          schema:
            type: string
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            type: string
        - description: "Default: 100, or everything for status, capabilities and tokens."
          explode: false
          in: query
          name: limit
          schema:
            description: "Default: 100, or everything for status, capabilities and tokens."
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Transcript"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Get the steps of the work on a message or a task
    post:
      operationId: record
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
        - in: path
          name: id
          required: true
          schema:
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewStep"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Add a step to the transcript of a message or a task that the caller holds
  /v1/versions:
    get:
      operationId: versions
      parameters:
        - description: An entity's token implies it.
          explode: false
          in: query
          name: entity
          schema:
            description: An entity's token implies it.
            type: string
        - description: Of one workflow or skill, whose texts are then included.
          explode: false
          in: query
          name: name
          schema:
            description: Of one workflow or skill, whose texts are then included.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Versions"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the versions of an entity's workflows and skills
    post:
      operationId: revise
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Revision"
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Propose a new version of a workflow or a skill
  /v1/versions/rollback:
    post:
      operationId: roll-back-version
      parameters:
        - description: A retry with the same key, within 24 hours, gets the first result and changes nothing.
          in: header
          name: Idempotency-Key
          schema:
            maxLength: 255
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Routine"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make the version before the active one active again; people only
security:
  - token: []
