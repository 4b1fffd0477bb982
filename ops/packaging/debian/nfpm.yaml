# Debian has a package named rig, of another program, with which apt would replace this one.
name: rigd
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
priority: optional
maintainer: Rig maintainers <maintainers@users.noreply.rig.example>
homepage: https://github.com/rig/rig
description: |
  supervisor, memory and mail for always-on AI agents
  Rig keeps agents alive, catches the ones that wedge, serves their memory,
  mail, tasks and approvals, and proves to an outside watcher that they work.
depends: [systemd | systemd-standalone-sysusers | systemd-sysusers]
recommends: [bubblewrap, ca-certificates]
conflicts: [libhamlib-utils] # which has a /usr/bin/rigctl too
contents:
  - {src: usr, dst: /usr, type: tree}
  - {src: usr/share/rigd/rig.yaml, dst: /etc/rig/rig.yaml, type: config}
  # Claude Code and Codex work below the configuration by default, where the user rig cannot write.
  - {src: /var/lib/rig/work, dst: /etc/rig/work, type: symlink}
  - {src: debian/lintian-overrides, dst: /usr/share/lintian/overrides/rigd, file_info: {mode: 0644}}
scripts:
  postinstall: debian/postinst
  preremove: debian/prerm
  postremove: debian/postrm
deb:
  compression: xz
