# The form for ../audit-issue.yml, which finds the target by the field's label.
name: Audit an MCP server
description: Have a published server run in a sealed cell, and get the report as a comment.
title: "Audit: "
body:
  - type: markdown
    attributes:
      value: |
        The report is public, with the proof of each flaw. Put no key or password here: the server gets decoys.
        Editing the issue starts no new audit.
  - type: input
    id: target
    attributes:
      label: Server to audit
      description: >-
        One of `npm:NAME[@VERSION]`, `pypi:NAME[@VERSION]`,
        `git+https://HOST/PATH[#REF[:SUBDIR]]` on github.com or gitlab.com, or
        `oci:HOST/NAME[:TAG]` on ghcr.io or docker.io.
      placeholder: npm:@modelcontextprotocol/server-memory
    validations:
      required: true
  - type: textarea
    id: notes
    attributes:
      label: Notes
      description: For the people who read the issue. The audit does not use them.
