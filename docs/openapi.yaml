components:
  schemas:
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
    Created:
      additionalProperties: false
      properties:
        id:
          type: string
      required:
        - id
      type: object
    Done:
      additionalProperties: false
      properties:
        ok:
          type: boolean
      required:
        - ok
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
      required:
        - events
        - resume_cursor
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
        reason:
          description: Why it is in the state.
          type: string
        restarts:
          format: int64
          type: integer
        rss_bytes:
          description: Of the whole tree.
          format: int64
          type:
            - integer
            - "null"
        run:
          type: string
        since:
          description: When it entered the state.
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
    LogLine:
      additionalProperties: false
      properties:
        at:
          format: date-time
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
    Memories:
      additionalProperties: false
      properties:
        memories:
          items:
            $ref: "#/components/schemas/Memory"
          type:
            - array
            - "null"
        next_cursor:
          description: Pass it as cursor for the next page. Absent on the last.
          type: string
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
        conversation:
          type: string
        created_at:
          format: date-time
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        id:
          type: string
        key:
          description: In the working and semantic tiers, a write replaces the entry with its key.
          type: string
        pinned:
          description: Never evict it.
          type: boolean
        private:
          description: For the entity and the owner alone.
          type: boolean
        run:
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
          description: working, episodic (the default) or semantic.
          type: string
      required:
        - id
        - actor
        - created_at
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
        conversation:
          type: string
        entity:
          description: An entity's token implies it.
          type: string
        key:
          description: In the working and semantic tiers, a write replaces the entry with its key.
          type: string
        pinned:
          description: Never evict it.
          type: boolean
        private:
          description: For the entity and the owner alone.
          type: boolean
        tags:
          items:
            type: string
          type:
            - array
            - "null"
        text:
          type: string
        tier:
          description: working, episodic (the default) or semantic.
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
          description: Entities that were added or changed, and cannot start now.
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
      required:
        - runs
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
    Usage:
      additionalProperties: false
      properties:
        entity:
          type: string
        tiers:
          additionalProperties:
            $ref: "#/components/schemas/TierUsage"
          type: object
      required:
        - entity
        - tiers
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
        - description: Any text. Without it, the newest come first.
          explode: false
          in: query
          name: q
          schema:
            description: Any text. Without it, the newest come first.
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
                $ref: "#/components/schemas/Created"
          description: Created
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store a memory
  /v1/memories/usage:
    get:
      operationId: usage
      parameters:
        - explode: false
          in: query
          name: entity
          schema:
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
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Forget a memory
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
      summary: Get a memory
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
