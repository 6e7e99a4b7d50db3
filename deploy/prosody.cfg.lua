-- Prosody as Usher's own XMPP server: two accounts, verified TLS, and nothing else.

interfaces = { "127.0.0.1" } -- Add this machine's private address for the other machines.
c2s_ports = { 5222 }
c2s_require_encryption = true
-- It holds usher.example.org.crt and usher.example.org.key.
certificates = "/etc/prosody/certs"
data_path = "/var/lib/prosody"
pidfile = "/run/prosody/prosody.pid"
log = { info = "*console" }

-- Not "limits", with which Debian's own configuration holds each client to 10 kB/s.
modules_enabled = { "disco", "ping", "roster", "saslauth", "tls" }
-- No other server takes part, and a hint for a worker that is away is of no use later.
modules_disabled = { "offline", "s2s", "s2s_auth_certs" }
authentication = "internal_hashed"
-- A hint is one small packet, which Nagle's algorithm would hold back.
network_settings = { nagle = false }

VirtualHost "usher.example.org"
