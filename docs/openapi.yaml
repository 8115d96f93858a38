openapi: 3.1.0
info:
  title: plinth
  version: v1
  description: Builds, repairs and removes what a Kubernetes or OpenShift cluster stands on.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: https://{apiID}.execute-api.{region}.amazonaws.com
    variables:
      apiID: {default: example, description: From the control plane stack's outputs.}
      region: {default: us-east-1}
security:
  - sigv4: []
paths:
  /v1/foundations:
    post:
      operationId: apply
      summary: Create, resume, repair or update a foundation
      parameters:
        - {name: createOnly, in: query, description: Refuse if the foundation exists., schema: {type: boolean, default: false}}
        - {name: uid, in: query, description: Apply only to the foundation with this uid., schema: {type: string}}
        - {name: noDelete, in: query, description: Refuse if a resource or a tag would be deleted., schema: {type: boolean, default: false}}
        - {name: ifPlan, in: query, description: A plan's digest. Refuse unless that plan still holds., schema: {type: string}}
        - {name: queue, in: query, description: 'For how long to wait for quota or a teardown, such as 2h. At most 1d.', schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Request'}}
          application/yaml: {schema: {$ref: '#/components/schemas/Request'}}
      responses:
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Rejected'}
        '404': {$ref: '#/components/responses/Rejected'}
        '409': {$ref: '#/components/responses/Rejected'}
        '413': {$ref: '#/components/responses/Rejected'}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: list
      summary: List foundations, in the order of their infra IDs
      parameters:
        - {name: phase, in: query, description: The default is all but Deleted and Released., explode: false, schema: {type: array, items: {$ref: '#/components/schemas/Phase'}}}
        - {name: tag, in: query, description: KEY=VALUE. A foundation must have them all., schema: {type: array, items: {type: string}}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
        - {name: cursor, in: query, description: The next of the page before., schema: {type: string}}
        - {name: after, in: query, description: Skip the infra IDs that sort up to this text., schema: {type: string}}
        - {name: team, in: query, schema: {type: string}}
        - {name: account, in: query, description: 'The cluster account, the network account or the Google project.', schema: {type: string}}
        - {name: region, in: query, schema: {type: string}}
        - {name: target, in: query, schema: {type: string}}
        - {name: olderThan, in: query, description: 'A duration such as 3d, a date, or a time in RFC 3339.', schema: {type: string}}
        - {name: compact, in: query, description: Answer with a CompactPage., schema: {type: boolean, default: false}}
        - {name: queued, in: query, description: List the queued requests in place of foundations., schema: {type: boolean, default: false}}
      responses:
        '200':
          description: A page. It can be short, or empty, and still have a next.
          content: {application/json: {schema: {anyOf: [{$ref: '#/components/schemas/Page'}, {$ref: '#/components/schemas/CompactPage'}]}}}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}:
    get:
      operationId: status
      summary: Read a foundation's status
      parameters:
        - $ref: '#/components/parameters/InfraID'
      responses:
        '200': {$ref: '#/components/responses/Status'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: destroy
      summary: Tear a foundation down
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: force, in: query, description: Evict what others put in the foundation's own VPC., schema: {type: boolean, default: false}}
        - {name: deleteData, in: query, description: Delete the cluster's volumes and buckets too., schema: {type: boolean, default: false}}
        - {name: uid, in: query, description: Tear down only this incarnation of the infra ID., schema: {type: string}}
        - {name: dryRun, in: query, description: Answer with the plan and change nothing., schema: {type: boolean, default: false}}
        - {name: ignoreNotFound, in: query, description: Succeed if there is no such foundation., schema: {type: boolean, default: false}}
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/outputs/{format}:
    get:
      operationId: output
      summary: Read a foundation's outputs as one of their consumers wants them
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - name: format
          in: path
          required: true
          schema:
            type: string
            enum: [infra-json, iam-json, hostedcluster, install-config, machinesets, kops, rosa, eksctl, eks-json, ec2nodeclass, awscluster, awsmanagedcontrolplane, env, resources, mermaid, tfvars]
        - {name: namespace, in: query, description: The objects' namespace. Only for hostedcluster., schema: {type: string, default: clusters}}
        - {name: releaseImage, in: query, description: The OpenShift release. Only for hostedcluster., schema: {type: string}}
        - {name: instanceType, in: query, description: The nodes' instance type. Only for hostedcluster., schema: {type: string, default: m5.large}}
      responses:
        '200':
          description: The outputs.
          content: {application/json: {}, application/yaml: {}, text/plain: {}}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/history:
    get:
      operationId: history
      summary: Read a foundation's changes, oldest first
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: before, in: query, description: Read among this many first entries., schema: {type: integer, minimum: 1}}
      responses:
        '200':
          description: The latest 2,000 changes, those of earlier foundations with the infra ID included.
          headers:
            Plinth-Earlier-Entries: {description: How many entries come before these. Give it as before., schema: {type: integer}}
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/HistoryEntry'}}}}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/wait:
    get:
      operationId: wait
      summary: Wait up to 20 seconds for a foundation to be usable, ready or deleted
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: for, in: query, schema: {type: string, enum: [usable, ready, deleted], default: ready}}
      responses:
        '200': {$ref: '#/components/responses/Status'}
        '202':
          description: Not yet. Ask again, by the uid if the status has one.
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        '404': {$ref: '#/components/responses/Error'}
        '409':
          description: It will not get there. The problems say why.
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/cost:
    get:
      operationId: cost
      summary: Estimate what the foundations have cost, at list prices
      parameters:
        - {name: by, in: query, description: 'team, account, or tag:KEY.', schema: {type: string, default: team}}
        - &since {name: since, in: query, description: 'A duration before now, a date, or a time in RFC 3339. The default is 30 days before until.', schema: {type: string}}
        - &until {name: until, in: query, description: The same. The default is now., schema: {type: string}}
      responses:
        '200':
          description: The estimate.
          content: {application/json: {schema: {$ref: '#/components/schemas/CostReport'}}}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/cost/foundations:
    get:
      operationId: costOfFoundations
      summary: List each foundation's part of that estimate
      parameters:
        - *since
        - *until
        - {name: cursor, in: query, description: 'The next of the page before, with its since and until.', schema: {type: string}}
      responses:
        '200':
          description: A page. It can be empty and still have a next, and a uid can be on two pages.
          content: {application/json: {schema: {$ref: '#/components/schemas/CostPage'}}}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/apply:
    post:
      operationId: repair
      summary: Apply the foundation's stored request again
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: uid, in: query, description: Apply only to the foundation with this uid., schema: {type: string}}
        - {name: noDelete, in: query, description: Refuse if a resource or a tag would be deleted., schema: {type: boolean, default: false}}
        - {name: ifPlan, in: query, description: A plan's digest. Refuse unless that plan still holds., schema: {type: string}}
        - {name: queue, in: query, description: 'For how long to wait for quota or a teardown, such as 2h. At most 1d.', schema: {type: string}}
      responses:
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Rejected'}
        '404': {$ref: '#/components/responses/Rejected'}
        '409': {$ref: '#/components/responses/Rejected'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/protect:
    post:
      operationId: protect
      summary: Refuse teardown, expiry and rollback, and change nothing else
      parameters:
        - $ref: '#/components/parameters/InfraID'
      responses:
        '200': {$ref: '#/components/responses/Status'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/unprotect:
    post:
      operationId: unprotect
      summary: Lift the protection, which starts the lifetime again
      parameters:
        - $ref: '#/components/parameters/InfraID'
      responses:
        '200': {$ref: '#/components/responses/Status'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/extend:
    post:
      operationId: extend
      summary: Postpone a foundation's expiry
      parameters:
        - $ref: '#/components/parameters/InfraID'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [duration]
              additionalProperties: false
              properties:
                duration: {type: string, examples: [90m, 2h, 3d]}
      responses:
        '200': {$ref: '#/components/responses/Status'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/plan:
    post:
      operationId: plan
      summary: Show what a request would change, or how a foundation has drifted
      requestBody:
        required: true
        content:
          application/json:
            schema: &planned
              oneOf:
                - $ref: '#/components/schemas/Request'
                - {type: object, required: [infraID], additionalProperties: false, properties: {infraID: {type: string}}}
          application/yaml: {schema: *planned}
      responses:
        '200': {$ref: '#/components/responses/Plan'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/release:
    post:
      operationId: release
      summary: Let a foundation go, and delete nothing
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: uid, in: query, description: Release only this incarnation of the infra ID., schema: {type: string}}
      responses:
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Rejected'}
        '404': {$ref: '#/components/responses/Rejected'}
        '409': {$ref: '#/components/responses/Rejected'}
        default: {$ref: '#/components/responses/Error'}
  /v1/import/preview:
    post:
      operationId: previewImport
      summary: Show what an import of a request would take over
      requestBody: &imported
        required: true
        content:
          application/json: {schema: {$ref: '#/components/schemas/Request'}}
          application/yaml: {schema: {$ref: '#/components/schemas/Request'}}
      responses:
        '200':
          description: The resources with their evidence, and the digest that an import needs.
          content: {application/json: {schema: {$ref: '#/components/schemas/ImportPreview'}}}
        '400': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /v1/import:
    post:
      operationId: import
      summary: Take over exactly the resources of a preview
      parameters:
        - {name: digest, in: query, required: true, description: The preview's digest., schema: {type: string}}
      requestBody: *imported
      responses:
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Rejected'}
        '409': {$ref: '#/components/responses/Rejected'}
        '413': {$ref: '#/components/responses/Rejected'}
        default: {$ref: '#/components/responses/Error'}
  /v1/orphans:
    get:
      operationId: orphans
      summary: List what carries the deployment's tags and has no live record
      parameters:
        - &account {name: account, in: query, description: Where to look., explode: false, schema: {type: array, items: {type: string}}}
        - &region {name: region, in: query, description: Where to look., explode: false, schema: {type: array, items: {type: string}}}
        - {name: uid, in: query, description: Only the orphan with this uid., schema: {type: string}}
      responses:
        '200':
          description: The orphans.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Orphan'}}}}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: registerOrphan
      summary: Give an orphan a record, so that a teardown can remove it
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Orphan'}}}
      responses:
        '200': {$ref: '#/components/responses/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/orphans/{uid}:
    delete:
      operationId: removeOrphan
      summary: Give an orphan a record, and tear it down
      parameters:
        - {name: uid, in: path, required: true, schema: {type: string}}
        - *account
        - *region
      responses:
        '202': {$ref: '#/components/responses/Started'}
        '400': {$ref: '#/components/responses/Rejected'}
        '404': {$ref: '#/components/responses/Rejected'}
        '409': {$ref: '#/components/responses/Rejected'}
        default: {$ref: '#/components/responses/Error'}
  /v1/foundations/{infraID}/teardown:
    get:
      operationId: findTeardown
      summary: Find the foundation that a teardown would remove
      parameters:
        - $ref: '#/components/parameters/InfraID'
        - {name: uid, in: query, description: Refuse a foundation with another uid., schema: {type: string}}
        - {name: deleteData, in: query, description: The teardown would delete data too., schema: {type: boolean, default: false}}
        - {name: release, in: query, description: It would be a release., schema: {type: boolean, default: false}}
        - {name: ignoreNotFound, in: query, description: Succeed if there is no such foundation., schema: {type: boolean, default: false}}
      responses:
        '200':
          description: The foundation, with the infraID and uid for the teardown's request.
          content: {application/json: {schema: {$ref: '#/components/schemas/TeardownLookup'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/executions/provision:
    post:
      operationId: startProvision
      summary: Start the provision state machine, without waiting for admission
      parameters:
        - &token {name: token, in: query, description: Any text. A repeat with the same token and body starts nothing more., schema: {type: string}}
      requestBody:
        required: true
        description: The state machine's input, which is a request with guards, repair or import if wanted.
        content: {application/json: {schema: {type: object}}, application/yaml: {schema: {type: object}}}
      responses:
        '202': &execution
          description: The execution has started, and may still be refused.
          headers:
            Location: {description: The path of its progress., schema: {type: string}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Started'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/executions/teardown:
    post:
      operationId: startTeardown
      summary: Start the teardown state machine, without waiting for admission
      parameters:
        - *token
      requestBody:
        required: true
        description: The state machine's input, which is an infraID with uid, force, deleteData, release or ignoreNotFound.
        content: {application/json: {schema: {type: object}}, application/yaml: {schema: {type: object}}}
      responses:
        '202': *execution
        default: {$ref: '#/components/responses/Error'}
  /v1/executions/progress:
    get:
      operationId: progress
      summary: Wait up to 20 seconds for an execution's next progress
      parameters:
        - &arn {name: execution, in: query, required: true, description: The execution's ARN., schema: {type: string}}
        - {name: until, in: query, description: When the wait is done., schema: {type: string, enum: [queued, admitted, usable, done], default: done}}
        - {name: cursor, in: query, description: That of the answer before., schema: {type: string}}
      responses:
        '200':
          description: Ask again with the cursor until done is true.
          content: {application/json: {schema: {$ref: '#/components/schemas/Progress'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/executions/undecided:
    post:
      operationId: noteUndecided
      summary: Make sure that a teardown can cancel a request that is not admitted yet
      parameters:
        - *arn
      requestBody: *imported
      responses:
        '200': {$ref: '#/components/responses/Status'}
        default: {$ref: '#/components/responses/Error'}
  /v1/reviews:
    post:
      operationId: startReview
      summary: Start a plan or a search that may take minutes, and wait up to 20 seconds for it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              maxProperties: 2
              properties:
                plan: {$ref: '#/components/schemas/Request'}
                drift: {type: string, description: 'An infra ID, a name or a uid.'}
                pace: {type: string, enum: [bulk, background], description: 'With drift, and bulk with dryRun too. bulk keeps to the rate limits, and gives the plan rateLimitSeconds.'}
                dryRun: {type: object, description: The teardown state machine's input.}
                import: {$ref: '#/components/schemas/Request'}
                doctor: &places
                  type: object
                  properties: {accounts: {type: array, items: {type: string}}, regions: {type: array, items: {type: string}}}
                orphans: *places
      responses: &reviewed
        '200':
          description: The review has ended. If it was refused, its result has problems.
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewAnswer'}}}
        '202':
          description: The review goes on, and has no result yet.
          headers:
            Location: {description: Where to ask again., schema: {type: string}}
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewAnswer'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/reviews/{id}:
    get:
      operationId: review
      summary: Wait up to 20 seconds for a review's result, which is kept for an hour
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses: *reviewed
  /v1/settings:
    get:
      operationId: settings
      summary: Read the deployment's version and settings, and the caller's teams with their headroom
      responses:
        '200':
          description: The deployment as the caller may see it.
          content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    sigv4:
      type: apiKey
      in: header
      name: Authorization
      description: AWS Signature Version 4 for execute-api, by a principal of the deployment's account.
      x-amazon-apigateway-authtype: awsSigv4
  parameters:
    InfraID:
      name: infraID
      in: path
      required: true
      description: An infra ID, a uid, or a name that only one live foundation has.
      schema: {type: string}
  responses:
    Started:
      description: The execution has started. If admission is still undecided, the one condition has the type Admitted.
      headers:
        Location: {description: The foundation's path., schema: {type: string}}
      content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
    Rejected:
      description: The request was refused and nothing changed. The phase is Rejected.
      content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
    Status:
      description: The foundation.
      content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
    Plan:
      description: What would change. Its problems are what would block a teardown.
      content: {application/json: {schema: {$ref: '#/components/schemas/Plan'}}}
    Error:
      description: The problems. What API Gateway refuses itself, with 403, 404, 413 or 429, has only a message.
      content:
        application/json:
          schema:
            anyOf:
              - $ref: '#/components/schemas/Error'
              - {type: object, required: [message], properties: {message: {type: string}}}
  # From here on generated: go test ./pkg/internal/httpapi -update
  schemas:
    Caller:
      type: object
      properties:
        arn:
          type: string
        access:
          type: string
        teams:
          type: array
          items:
            type: string
      required: [access]
    Change:
      type: object
      properties:
        action:
          type: string
        account:
          type: string
        kind:
          type: string
        key:
          type: string
        id:
          type: string
        reason:
          type: string
        details:
          type: array
          items:
            type: string
        monthlyCostUSD:
          type: number
      required: [action, account, kind]
    ChangeSet:
      type: object
      properties:
        fields:
          type: array
          items:
            $ref: '#/components/schemas/FieldChange'
        created:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        changed:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        deleted:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        omitted:
          type: integer
    Check:
      type: object
      properties:
        name:
          type: string
        account:
          type: string
        ok:
          type: boolean
        warning:
          type: boolean
        message:
          type: string
        region:
          type: string
        headroom:
          type: integer
      required: [name, ok, message]
    CompactPage:
      type: object
      properties:
        foundations:
          type: array
          items:
            $ref: '#/components/schemas/Summary'
        next:
          type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [foundations]
    Condition:
      type: object
      properties:
        type:
          type: string
        status:
          type: string
        reason:
          type: string
        message:
          type: string
        time:
          type: string
          format: date-time
      required: [type, status, reason, message]
    CostGroup:
      type: object
      properties:
        key:
          type: string
        foundations:
          type: integer
        live:
          type: integer
        hours:
          type: number
        costUSD:
          type: number
        monthlyCostUSD:
          type: number
      required: [key, foundations, live, hours, costUSD, monthlyCostUSD]
    CostPage:
      type: object
      properties:
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        foundations:
          type: array
          items:
            $ref: '#/components/schemas/FoundationCost'
        next:
          type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [since, until, foundations]
    CostReport:
      type: object
      properties:
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        by:
          type: string
        basis:
          type: string
        pricesDate:
          type: string
        groups:
          type: array
          items:
            $ref: '#/components/schemas/CostGroup'
        total:
          $ref: '#/components/schemas/CostGroup'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [since, until, by, basis, pricesDate, groups, total]
    Error:
      type: object
      properties:
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [problems]
    Exposure:
      type: object
      properties:
        labelRoutes:
          type: boolean
        router:
          type: boolean
        publicRouter:
          type: boolean
        privateRouter:
          type: boolean
      required: [labelRoutes, router, publicRouter, privateRouter]
    FieldChange:
      type: object
      properties:
        field:
          type: string
        from:
          type: string
        to:
          type: string
      required: [field, from, to]
    FoundationCost:
      type: object
      properties:
        infraID:
          type: string
        uid:
          type: string
        team:
          type: string
        account:
          type: string
        tags:
          type: object
          additionalProperties:
            type: string
        live:
          type: boolean
        hours:
          type: number
        costUSD:
          type: number
        monthlyCostUSD:
          type: number
        unpriced:
          type: boolean
      required: [infraID, uid, account, live, hours, costUSD, monthlyCostUSD]
    FrontDoor:
      type: object
      properties:
        name:
          type: string
        public:
          type: boolean
        ports:
          type: array
          items:
            type: integer
        ipv6:
          type: boolean
        hostname:
          type: string
        records:
          type: array
          items:
            type: string
        addresses:
          type: array
          items:
            type: string
        targetGroups:
          type: object
          additionalProperties:
            type: string
        securityGroup:
          type: string
      required: [name, public, ports, targetGroups]
    HistoryEntry:
      type: object
      properties:
        time:
          type: string
          format: date-time
        uid:
          type: string
        team:
          type: string
        phase:
          $ref: '#/components/schemas/Phase'
        actor:
          type: string
        caller:
          type: string
        requestedBy:
          type: string
        unverified:
          type: boolean
        execution:
          type: string
        message:
          type: string
        fields:
          type: array
          items:
            $ref: '#/components/schemas/FieldChange'
        created:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        changed:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        deleted:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        omitted:
          type: integer
      required: [time, uid, phase, actor, message]
    ImportPreview:
      type: object
      properties:
        infraID:
          type: string
        digest:
          type: string
        resources:
          type: array
          items:
            $ref: '#/components/schemas/ImportedResource'
        missing:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        claims:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [infraID, resources, problems]
    ImportedResource:
      type: object
      properties:
        account:
          type: string
        kind:
          type: string
        key:
          type: string
        id:
          type: string
        reason:
          type: string
        evidence:
          type: string
        borrowed:
          type: boolean
        differences:
          type: array
          items:
            type: string
      required: [account, kind, evidence]
    Orphan:
      type: object
      properties:
        uid:
          type: string
        infraID:
          type: string
        region:
          type: string
        resources:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
      required: [uid, infraID, region, resources]
    Outputs:
      type: object
      properties:
        vpcID:
          type: string
        cidr:
          type: string
        cidrs:
          type: array
          items:
            type: string
        initialCIDRs:
          type: array
          items:
            type: string
        internetGatewayID:
          type: string
        ipamPoolID:
          type: string
        ipv6CIDRs:
          type: array
          items:
            type: string
        egressOnlyGatewayID:
          type: string
        egressAddresses:
          type: array
          items:
            type: string
        transitAttachmentID:
          type: string
        flowLogID:
          type: string
        subnets:
          type: array
          items:
            $ref: '#/components/schemas/Subnet'
        podSubnets:
          type: array
          items:
            $ref: '#/components/schemas/Subnet'
        clusterDomain:
          type: string
        publicZoneID:
          type: string
        nameServers:
          type: array
          items:
            type: string
        privateZoneID:
          type: string
        localZoneID:
          type: string
        oidcProviderARN:
          type: string
        instanceProfile:
          type: string
        roles:
          $ref: '#/components/schemas/Roles'
        exposure:
          $ref: '#/components/schemas/Exposure'
        frontDoors:
          type: array
          items:
            $ref: '#/components/schemas/FrontDoor'
        apiAddresses:
          type: array
          items:
            type: string
        bootstrapAddresses:
          type: array
          items:
            type: string
        resources:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
      required: [exposure]
    Overview:
      type: object
      properties:
        version:
          type: string
        account:
          type: string
        region:
          type: string
        caller:
          $ref: '#/components/schemas/Caller'
        settings:
          $ref: '#/components/schemas/Settings'
        teams:
          type: array
          items:
            $ref: '#/components/schemas/TeamHeadroom'
      required: [version, account, region, caller, settings, teams]
    Page:
      type: object
      properties:
        foundations:
          type: array
          items:
            $ref: '#/components/schemas/Status'
        next:
          type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [foundations]
    Phase:
      type: string
      description: Rejected belongs to a request, never to a foundation.
      enum: [Provisioning, Usable, Ready, Failed, TearingDown, Blocked, Deleted, Releasing, Released, Rejected]
    Plan:
      type: object
      properties:
        infraID:
          type: string
        uid:
          type: string
        digest:
          type: string
        fields:
          type: array
          items:
            $ref: '#/components/schemas/FieldChange'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Change'
        claims:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        monthlyCostUSD:
          type: number
        pricesDate:
          type: string
        monthlyCostAfterUSD:
          type: number
        monthlyCostChangeUSD:
          type: number
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        kept:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        keptCount:
          type: integer
        rateLimitSeconds:
          type: object
          additionalProperties:
            type: number
      required: [infraID, changes, monthlyCostUSD, monthlyCostAfterUSD, monthlyCostChangeUSD, problems]
    Problem:
      type: object
      properties:
        field:
          type: string
        line:
          type: integer
        resource:
          type: string
        account:
          type: string
        holder:
          type: string
        reason:
          type: string
        message:
          type: string
        retryable:
          type: boolean
      required: [reason, message]
    Progress:
      type: object
      properties:
        status:
          $ref: '#/components/schemas/Status'
        done:
          type: boolean
        failed:
          type: boolean
        cursor:
          type: string
      required: [done]
    Request:
      type: object
      properties:
        apiVersion:
          type: string
          description: The version of this format.
          default: plinth/v1
        name:
          type: string
          description: 'The cluster''s name: a DNS label in lower case. Required.'
        baseDomain:
          type: string
          description: The domain under which the cluster's own lies. Required unless `dns.mode` is `none`.
        region:
          type: string
          description: The cloud region, such as `us-east-1` or `us-central1`. Required.
        infraID:
          type: string
          description: 'The foundation''s ID, unique in a deployment: a DNS label of at most 32 characters. Default: the name, cut to fit, and five characters hashed from account, region, name and base domain.'
        provider:
          type: string
          description: The cloud.
          default: aws
          enum: [aws, gce]
        target:
          type: string
          description: 'The tool that builds the cluster. It picks zones, roles, tags and outputs. `generic` is any control plane that you run yourself. Default: `hypershift`; `generic` on `gce`.'
          default: hypershift
          enum: [hypershift, rosa, installer, kops, eks, capi, generic]
        team:
          type: string
          description: 'The [team](teams.md) that owns the foundation, and whose limits it counts against. Only an administrator can change it. Default: as it was; at first the caller''s only team, or none for an administrator.'
        clusterTag:
          type: string
          description: 'The X in the cluster''s tag `kubernetes.io/cluster/X`, by which teardown finds what the cluster made. The installer and ROSA choose their own: set it afterwards. A tag that marks anything of another cluster is refused. Default: the infra ID, or kOps''s cluster name; none for `installer` and `rosa`.'
        accounts:
          type: object
          properties:
            cluster:
              type: string
              description: 'The account that runs the cluster: 12 digits. Only for: AWS. Default: the deployment''s default account.'
            network:
              type: string
              description: 'The account that owns the VPC. Another account than the cluster''s means a shared VPC. Only for: AWS. Default: the cluster account.'
          description: The AWS accounts.
          additionalProperties: false
        gce:
          type: object
          properties:
            project:
              type: string
              description: 'The project''s ID. Only for: Google Cloud. Required on `gce`.'
          description: Google Cloud.
          additionalProperties: false
        network:
          type: object
          properties:
            cidr:
              type: string
              description: 'The new network''s IPv4 range, from /16 to /24. On AWS it is cut into sixteen equal slots: public subnets come from the lower half and private ones from the upper. Only for: a new network. Default: `10.0.0.0/16`; none with `ipam`.'
              default: 10.0.0.0/16
            ipam:
              type: object
              properties:
                poolID:
                  type: string
                  description: 'The IPv4 pool that gives the VPC its range, in place of `cidr`. It belongs to the VPC''s account or is shared with it, and its locale is the foundation''s region. Only for: AWS; a new network.'
                netmask:
                  type: integer
                  description: 'The prefix length of the range from the pool, from 16 to 24. Only for: AWS; a new network. Default: as it was; the pool''s default at first.'
                  minimum: 1
              description: The new network's range from a pool of AWS's IP Address Manager.
              additionalProperties: false
            zones:
              type: [integer, array]
              items:
                type: string
              description: 'How many availability zones, or their names in the cluster account, or their IDs. At most 8. A growth that failed can be taken back. Only for: AWS; a new network. Default: `1`; 2 for `eks`.'
              default: 1
              minimum: 1
              maximum: 8
              maxItems: 8
              uniqueItems: true
            egress:
              type: string
              description: 'How nodes reach the internet: a NAT gateway in each zone, one for all, public subnets alone, not at all, or through `transitGateway`. `gce` has `nat` and `none`. Only for: a new network.'
              default: nat
              enum: [nat, single-nat, public, none, transit-gateway]
            vpcEndpoints:
              type: array
              items:
                type: string
              description: 'The AWS services that get a VPC endpoint, such as `s3`, `sts`, `ec2` and `ecr.api`. `[]` means none. With `egress: none`, OpenShift needs `sts` and `ec2`. Only for: AWS; a new network.'
              default: [s3]
              uniqueItems: true
            transitGateway:
              type: object
              properties:
                id:
                  type: string
                  description: 'A transit gateway of the network account, or one that is shared with it. The private subnet of every zone is attached to it. Needs `cidr` or `ipam`, and any egress but `public`. Only for: AWS; a new network. Required with `egress: transit-gateway` or `routes`.'
                routes:
                  type: array
                  items:
                    type: string
                  description: 'The IPv4 ranges that the private subnets reach through the gateway. At most 20. Only for: AWS; a new network. Required with `id`, unless `egress` is `transit-gateway`.'
                  uniqueItems: true
              description: A [transit gateway](landing-zone.md#transit-gateway) that the new VPC is attached to.
              additionalProperties: false
            natAddresses:
              type: array
              items:
                type: string
              description: 'The allocation IDs of existing Elastic IPs, one for each NAT gateway. They are never released. The list changes only as gateways come and go: one that exists keeps its address. Only for: AWS; a new network.'
              uniqueItems: true
            dhcpOptionsID:
              type: string
              description: 'An existing DHCP option set for the new VPC, in place of one that plinth makes. Only for: AWS; a new network.'
            flowLogs:
              type: object
              properties:
                destination:
                  type: string
                  description: 'The ARN of an existing S3 bucket, or of a folder in it. The bucket''s policy must already let `delivery.logs.amazonaws.com` write there. Only for: AWS; a new network.'
                traffic:
                  type: string
                  description: 'The traffic that is logged. Only for: AWS; a new network. Default: `all` with a destination.'
                  enum: [all, accept, reject]
              description: The new VPC's flow logs, in an existing S3 bucket.
              additionalProperties: false
            podCIDR:
              type: string
              description: 'A second IPv4 range, from /16 to /24, with [a subnet for pods](eks.md#a-range-for-pods) in each zone. `100.64.0.0/16` suits most networks. Only for: AWS; a new network; target `eks`.'
            subnets:
              type: array
              items:
                type: string
              description: 'Existing subnets to use: their IDs, or on `gce` one subnetwork''s name. Excludes the fields of a new network. On AWS, [more can be added](landing-zone.md#more-given-subnets), and a deleted one can be replaced.'
              uniqueItems: true
            tagSubnets:
              type: string
              description: 'What given subnets receive: the cluster tag and the load balancer role tags, the role tags alone, or nothing. Only for: AWS; given subnets.'
              default: all
              enum: [all, roles, none]
            ipv6:
              type: boolean
              description: 'Serve IPv6 beside IPv4. A new VPC gets a block from Amazon, and given subnets must have theirs. See [Dual stack](landing-zone.md#dual-stack). Only for: AWS; target `generic`, `installer`, `kops` or `eks`.'
              default: false
          description: A new network, or given subnets.
          additionalProperties: false
        dns:
          type: object
          properties:
            mode:
              type: string
              description: '`none` builds no zone or record, and gives the API''s front doors fixed addresses. It excludes the other `dns` fields. `eks` and `capi` take no other mode. `none` is only for target `generic`, `kops`, `eks` or `capi`. Default: `zones`; `none` on `gce`, and for `eks` and `capi`.'
              default: zones
              enum: [zones, none]
            baseDomainPrefix:
              type: string
              description: 'What precedes the base domain in the cluster''s domain; `none` drops it. Only for: `dns.mode: zones`; target `hypershift` or `generic`. Default: the name.'
            publicZoneID:
              type: string
              description: 'The base domain''s public hosted zone. Not for `rosa`. A deleted one can be replaced. Only for: `dns.mode: zones`. Default: looked up in the cluster account, unless access is `Private`.'
            privateZonesIn:
              type: string
              description: 'The account that holds the private zones of a shared VPC. Only for: `dns.mode: zones`.'
              default: network
              enum: [network, cluster]
            privateZoneID:
              type: string
              description: 'An existing private zone for the cluster''s domain, to borrow. A deleted one can be replaced. Only for: `dns.mode: zones`.'
            localZoneID:
              type: string
              description: 'An existing `NAME.hypershift.local` zone, to borrow. A deleted one can be replaced. Only for: `dns.mode: zones`; target `hypershift` or `rosa`.'
            delegateFrom:
              type: object
              properties:
                account:
                  type: string
                  description: 'The account that holds the parent zone. Only for: `dns.mode: zones`; target `hypershift`, `generic` or `kops`. Required with `zoneID`.'
                zoneID:
                  type: string
                  description: 'A public zone above the cluster''s domain. It excludes `dns.publicZoneID`. Only for: `dns.mode: zones`; target `hypershift`, `generic` or `kops`. Required with `account`.'
              description: Makes a public zone for the cluster's domain, and delegates to it from a parent zone.
              additionalProperties: false
            associateWith:
              type: array
              items:
                type: object
                properties:
                  account:
                    type: string
                    description: The account that owns the VPC. Required.
                  vpcID:
                    type: string
                    description: The VPC. Required.
                  region:
                    type: string
                    description: 'The VPC''s region. Default: the foundation''s region.'
                required: [account, vpcID]
                additionalProperties: false
              description: 'Up to 10 hub VPCs that resolve the cluster''s private zone, each with `account`, `vpcID` and `region`. The region is the foundation''s by default. It excludes `dns.privateZoneID`. Only for: `dns.mode: zones`.'
              uniqueItems: true
          description: The hosted zones.
          additionalProperties: false
        endpoints:
          type: object
          properties:
            access:
              type: string
              description: Whether the API is reached from the internet, from inside the network, or both.
              default: Public
              enum: [Public, PublicAndPrivate, Private]
            api:
              type: string
              description: How the API server is published. `Route` needs a hostname. `Route` is only for target `hypershift` or `generic`.
              default: LoadBalancer
              enum: [LoadBalancer, Route]
            hostname:
              type: string
              description: 'The API''s DNS name. Only for: `dns.mode: zones`; target `hypershift` or `generic`.'
            allowedCIDRs:
              type: array
              items:
                type: string
              description: 'The ranges that may reach the API; at most 25. IPv6 ranges need `network.ipv6`. Not for `rosa`, and for `installer` only with a front door. Default: `["0.0.0.0/0"]`, unless access is `Private`.'
              uniqueItems: true
            apiPort:
              type: integer
              description: 'The port of the API''s load balancer. Only for: target `generic`. Default: `6443`; `443` with `dns.mode: none`.'
              minimum: 1
              maximum: 65535
            bootstrapPort:
              type: integer
              description: 'A port on which nodes, and only nodes, reach the control plane. Only for: target `generic`. Default: none; `3988` with `dns.mode: none`.'
              minimum: 1
              maximum: 65535
          description: How the cluster is reached.
          additionalProperties: false
        frontDoors:
          type: object
          properties:
            controlPlane:
              type: boolean
              description: 'Build the control plane''s load balancers and their records. Only for: target `generic` or `installer`.'
              default: false
            ingress:
              type: boolean
              description: 'Build the load balancer for ports 80 and 443, and the `*.apps` records. Only for: AWS; `dns.mode: zones`; target `generic` or `installer`.'
              default: false
          description: The load balancers that plinth builds. Most targets make their own.
          additionalProperties: false
        iam:
          type: object
          properties:
            issuerURL:
              type: string
              description: 'The OIDC issuer that the roles trust. plinth hosts no issuer. Only for: AWS; target `hypershift`. Default: the deployment''s first issuer prefix and the infra ID.'
            permissionsBoundary:
              type: string
              description: 'The ARN of the roles'' boundary, which the deployment must list. Left out, it stays. Only for: AWS; target `hypershift`, `rosa`, `installer` or `eks`. Default: the access stack''s.'
            managedPolicies:
              type: boolean
              description: 'Attach AWS''s managed ROSA policies in place of inline ones. Only for: AWS; target `hypershift`.'
              default: false
            kmsKeyARN:
              type: string
              description: 'The KMS key that encrypts the cluster''s secrets. Adds a role for it. Only for: AWS; target `hypershift`.'
            path:
              type: string
              description: 'The IAM path of the roles and the instance profile, such as `/platform/`. Only for: AWS; target `hypershift`, `rosa`, `installer` or `eks`. Default: `/`.'
            karpenter:
              type: boolean
              description: 'Add a role for [Karpenter](eks.md#karpenter), which reaches only this cluster''s nodes. Only for: AWS; target `hypershift` or `eks`.'
              default: false
          description: The roles that plinth makes.
          additionalProperties: false
        rosa:
          type: object
          properties:
            installerRoleARN:
              type: string
              description: 'The installer role in the cluster account. Only for: target `rosa`. Required with a shared VPC.'
            oidcConfigID:
              type: string
              description: 'The ID of the OIDC configuration. Only for: target `rosa`.'
            operatorRolesPrefix:
              type: string
              description: 'The prefix of the operator roles'' names. Only for: target `rosa`. Required with a shared VPC.'
          description: What ROSA's own tooling made.
          additionalProperties: false
        eks:
          type: object
          properties:
            autoMode:
              type: boolean
              description: 'Give the roles and the outputs of EKS Auto Mode, in place of those for managed node groups. Only for: AWS; target `eks`.'
              default: false
          description: How EKS runs the cluster's nodes.
          additionalProperties: false
        tags:
          type: object
          description: 'Tags for what plinth makes, never for what it borrows; at most 25. Only for: AWS.'
          maxProperties: 25
          additionalProperties:
            type: string
        ttl:
          type: string
          description: 'How long until teardown, such as `90m`, `8h` or `3d`. Counts from admission, and restarts when it is changed or `protect` is lifted. Default: the deployment''s.'
        protect:
          type: boolean
          description: '`true` refuses teardown, expiry and rollback. Omitting it never clears it. Default: as it was; `false` at first.'
        deleteData:
          type: boolean
          description: 'Whether teardown deletes the cluster''s volumes and buckets. Only for: AWS.'
          default: false
        onFailure:
          type: string
          description: What follows a failed first provision. A foundation that was ever Usable is never rolled back.
          default: rollback
          enum: [rollback, keep]
        requestedBy:
          type: string
          description: Who asks, for the history; at most 256 characters. It is never verified.
      title: plinth request
      description: 'One foundation: what a Kubernetes or OpenShift cluster stands on.'
      required: [name, region]
      additionalProperties: false
    Resource:
      type: object
      properties:
        account:
          type: string
        kind:
          type: string
        key:
          type: string
        id:
          type: string
        reason:
          type: string
      required: [account, kind]
    Result:
      type: object
      properties:
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        plan:
          $ref: '#/components/schemas/Plan'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
        orphans:
          type: array
          items:
            $ref: '#/components/schemas/Orphan'
        overview:
          $ref: '#/components/schemas/Overview'
        import:
          $ref: '#/components/schemas/ImportPreview'
        status:
          $ref: '#/components/schemas/Status'
    ReviewAnswer:
      type: object
      properties:
        id:
          type: string
        result:
          $ref: '#/components/schemas/Result'
      required: [id]
    Roles:
      type: object
      properties:
        ingress:
          type: string
        imageRegistry:
          type: string
        storage:
          type: string
        network:
          type: string
        kubeCloudController:
          type: string
        nodePoolManagement:
          type: string
        controlPlaneOperator:
          type: string
        kmsProvider:
          type: string
        worker:
          type: string
        cluster:
          type: string
        karpenter:
          type: string
        sharedRoute53:
          type: string
        sharedEndpoint:
          type: string
    Settings:
      type: object
      properties:
        name:
          type: string
        defaultAccount:
          type: string
        accounts:
          type: array
          items:
            type: string
        regions:
          type: array
          items:
            type: string
        issuerPrefixes:
          type: array
          items:
            type: string
        boundaries:
          type: array
          items:
            type: string
        defaultTTL:
          type: string
        maxTTL:
          type: string
        requiredTags:
          type: array
          items:
            type: string
        retentionDays:
          type: integer
        driftInterval:
          type: string
        alarmEmail:
          type: string
        gceProjects:
          type: object
          additionalProperties:
            type: string
        teams:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Team'
      required: [name]
    Started:
      type: object
      properties:
        execution:
          type: string
      required: [execution]
    Status:
      type: object
      properties:
        infraID:
          type: string
        uid:
          type: string
        name:
          type: string
        phase:
          $ref: '#/components/schemas/Phase'
        team:
          type: string
        execution:
          type: string
        createdAt:
          type: string
          format: date-time
        createdBy:
          type: string
        expiresAt:
          type: string
          format: date-time
        deletedAt:
          type: string
          format: date-time
        monthlyCostUSD:
          type: number
        reason:
          type: string
        request:
          $ref: '#/components/schemas/Request'
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
        outputs:
          $ref: '#/components/schemas/Outputs'
        applied:
          $ref: '#/components/schemas/ChangeSet'
        kept:
          type: array
          items:
            $ref: '#/components/schemas/Resource'
        keptCount:
          type: integer
      required: [infraID, name, phase, monthlyCostUSD, conditions, problems]
    Subnet:
      type: object
      properties:
        id:
          type: string
        zone:
          type: string
        zoneID:
          type: string
        public:
          type: boolean
        cidr:
          type: string
        routeTableID:
          type: string
        defaultRoute:
          type: string
        ipv6CIDR:
          type: string
        ipv6DefaultRoute:
          type: string
        apiAllocationID:
          type: string
        apiAddress:
          type: string
      required: [id, zone, zoneID, public, cidr, routeTableID]
    Summary:
      type: object
      properties:
        infraID:
          type: string
        uid:
          type: string
        name:
          type: string
        phase:
          $ref: '#/components/schemas/Phase'
        team:
          type: string
        target:
          type: string
        account:
          type: string
        networkAccount:
          type: string
        region:
          type: string
        createdAt:
          type: string
          format: date-time
        expiresAt:
          type: string
          format: date-time
        deletedAt:
          type: string
          format: date-time
        protected:
          type: boolean
        deleteData:
          type: boolean
        drifted:
          type: boolean
        monthlyCostUSD:
          type: number
        reason:
          type: string
      required: [infraID, uid, name, phase, target, account, region, createdAt, monthlyCostUSD]
    Team:
      type: object
      properties:
        roles:
          type: array
          items:
            type: string
        accounts:
          type: array
          items:
            type: string
        regions:
          type: array
          items:
            type: string
        maxFoundations:
          type: integer
        maxMonthlyUSD:
          type: number
        maxTTL:
          type: string
        mayProtect:
          type: boolean
      required: [roles]
    TeamHeadroom:
      type: object
      properties:
        name:
          type: string
        foundations:
          type: integer
        monthlyUSD:
          type: number
        foundationsLeft:
          type: integer
        monthlyUSDLeft:
          type: number
        maxTTL:
          type: string
        mayProtect:
          type: boolean
      required: [name, foundations, monthlyUSD, mayProtect]
    TeardownLookup:
      type: object
      properties:
        infraID:
          type: string
        uid:
          type: string
        status:
          $ref: '#/components/schemas/Status'
        missing:
          type: boolean
        problems:
          type: array
          items:
            $ref: '#/components/schemas/Problem'
      required: [infraID, status]
