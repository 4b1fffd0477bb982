components:
  schemas:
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
        due:
          description: False only while the entity is stopped on purpose.
          type: boolean
        entity:
          description: Empty for the host's own.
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
        probed:
          description: Rig proves it; otherwise the agent reports proof.
          type: boolean
        reason:
          type: string
        up:
          description: The last proof is younger than within.
          type: boolean
        within:
          type: string
      required:
        - host
        - entity
        - name
        - up
        - due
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
        attempt:
          description: Deliveries so far.
          format: int64
          type: integer
        body:
          type: string
        from:
          type: string
        id:
          type: string
        kind:
          description: request (the default), response, delegate or escalate.
          type: string
        priority:
          description: From -1000 to 1000; higher is delivered first.
          format: int64
          type: integer
        receipt:
          description: Acknowledges this delivery. Only receive gives one.
          type: string
        sent_at:
          format: date-time
          type: string
        state:
          enum:
            - queued
            - delivered
            - handled
            - dead
          type: string
        thread:
          description: Any label that ties messages together.
          type: string
        to:
          description: An entity or a person.
          type: string
        trace:
          type: string
      required:
        - id
        - from
        - sent_at
        - trace
        - state
        - attempt
        - to
        - body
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
    NewInvitation:
      additionalProperties: false
      properties:
        expires_in:
          description: "Default: 1h. At most 7d."
          type: string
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
        body:
          type: string
        kind:
          description: request (the default), response, delegate or escalate.
          type: string
        priority:
          description: From -1000 to 1000; higher is delivered first.
          format: int64
          type: integer
        thread:
          description: Any label that ties messages together.
          type: string
        to:
          description: An entity or a person.
          type: string
      required:
        - to
        - body
      type: object
    NewPost:
      additionalProperties: false
      properties:
        body:
          type: string
      required:
        - body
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
          description: Entities that were added or changed and cannot start now, and names that have another source.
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
    Run:
      additionalProperties: false
      properties:
        cause:
          enum:
            - exited
            - wedged
            - failed_to_start
            - lost
            - stopped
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
        created_by:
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
        - created_by
        - created_at
        - expires_at
        - revoked_at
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
      summary: List capabilities, with the age of their proofs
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
      summary: Report proof, from the entity that declares the capability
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
        - description: "Default: waiting, which is queued or delivered."
          explode: false
          in: query
          name: state
          schema:
            description: "Default: waiting, which is queued or delivered."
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
                $ref: "#/components/schemas/Created"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Send a message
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
      summary: Remove a dead letter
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
security:
  - token: []
