//! Where programs take a password on their command lines. `--password` and its like need no row: see [`super::flag`].

use PasswordAt::{Connect, Flag, Htpasswd, Joined, Login, Next, Operand};

/// Each list of names or flags is separated by spaces.
pub struct Program {
    pub names: &'static str,
    /// If there are any, one of them must come before the password.
    pub subcommands: &'static str,
    pub places: &'static [PasswordAt],
}

#[derive(Clone, Copy)]
pub enum PasswordAt {
    /// `-p SECRET`, `-pSECRET`, `-xp SECRET` or `--auth=SECRET`
    Flag(&'static str),
    /// `-k SECRET` alone, since `-key` is another flag.
    Next(&'static str),
    /// `-pSECRET` alone, since `-p` with nothing joined to it asks for the password.
    Joined(&'static str),
    /// `-u user:SECRET`, with the sign that stands between the two.
    Login(&'static str, char),
    /// The word at this position after the subcommand, counted from 1 and without the flags.
    Operand(usize),
    /// Oracle's `user/SECRET@database`
    Connect,
    /// `-b FILE USER SECRET`, or `-nb USER SECRET`
    Htpasswd,
}

const fn program(names: &'static str, places: &'static [PasswordAt]) -> Program {
    Program { names, subcommands: "", places }
}

const fn subcommand(names: &'static str, subcommands: &'static str, places: &'static [PasswordAt]) -> Program {
    Program { names, subcommands, places }
}

pub const PROGRAMS: &[Program] = &[
    // Databases
    program(
        "mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlsh mysqlshow mysqlslap \
         mariadb mariadb-admin mariadb-backup mariadb-dump mariabackup xtrabackup",
        &[Joined("-p")],
    ),
    program("mycli mydumper myloader", &[Flag("-p")]),
    program(
        "mongo mongosh mongodump mongoexport mongofiles mongoimport mongorestore mongostat mongotop",
        &[Flag("-p")],
    ),
    program("redis-cli redis-benchmark valkey-cli keydb-cli", &[Flag("-a --pass"), Next("AUTH auth")]),
    program("sqlcmd bcp osql isql tsql", &[Flag("-P")]),
    program("sqlplus sqlldr expdp impdp rman", &[Connect]),
    program("cqlsh cypher-shell couchbase-cli beeline", &[Flag("-p")]),
    program("etcdctl", &[Login("--user", ':')]),
    subcommand("influx", "setup", &[Flag("-p")]),
    program("influx", &[Flag("-t --token")]),
    // Queues
    program("mosquitto_pub mosquitto_sub mosquitto_rr", &[Flag("-P")]),
    subcommand("mosquitto_passwd", "-b", &[Operand(3)]),
    subcommand("rabbitmqctl", "add_user change_password authenticate_user", &[Operand(2)]),
    program("rabbitmqadmin", &[Flag("-p")]),
    program("nats nats-server", &[Flag("--pass --auth")]),
    // Remote logins and shares
    program("sshpass rdesktop", &[Flag("-p")]),
    program("xfreerdp wlfreerdp sdl-freerdp", &[Joined("/p: /gp: /pth:")]),
    program("plink pscp psftp putty", &[Next("-pw")]),
    program("psexec PsExec", &[Next("-p")]),
    program("smbclient smbcacls smbget smbtree rpcclient samba-tool winexe", &[Login("-U --user", '%')]),
    subcommand("net", "ads rpc", &[Login("-U --user", '%')]),
    program("ipmitool", &[Flag("-P")]),
    program("racadm", &[Flag("-p")]),
    program("ldapadd ldapcompare ldapdelete ldapmodify ldapmodrdn ldapsearch ldapwhoami", &[Flag("-w")]),
    program("ldappasswd", &[Flag("-w -a -s")]),
    program("slappasswd", &[Flag("-s")]),
    program("snmpbulkwalk snmpget snmpgetnext snmpset snmptrap snmpwalk", &[Flag("-A -X -c")]),
    // Transfers
    program("curl", &[Login("-u -U --user --proxy-user", ':'), Next("--pass --oauth2-bearer")]),
    program("http https xh", &[Login("-a --auth", ':')]),
    program("ab", &[Login("-A -P", ':')]),
    program("lftp", &[Login("-u --user", ',')]),
    program("ncftp ncftpget ncftpput", &[Flag("-p")]),
    program("transmission-remote", &[Login("-n --auth", ':')]),
    program("swaks", &[Next("-ap")]),
    // Registries, clouds and clusters
    subcommand("docker podman buildah nerdctl skopeo helm oras crane az oc cf", "login", &[Flag("-p")]),
    program("skopeo podman buildah", &[Login("--creds --src-creds --dest-creds", ':')]),
    subcommand("twine", "upload", &[Flag("-p")]),
    subcommand("vault", "login", &[Operand(1)]),
    subcommand("mc mcli", "alias", &[Operand(5)]),
    program("cloudflared k3s kubeadm kubectl oc gitlab-runner", &[Flag("--token")]),
    // Tunnels and networks
    program("tailscale", &[Flag("--authkey --auth-key")]),
    subcommand("ngrok", "authtoken add-authtoken", &[Operand(1)]),
    program("ss-local ss-server sslocal ssserver", &[Flag("-k")]),
    subcommand("nmcli", "connect hotspot add modify", &[Next("password wifi-sec.psk 802-11-wireless-security.psk")]),
    // Keys and archives
    program("openssl", &[Joined("pass:"), Next("-k -K")]),
    program(
        "keytool jarsigner",
        &[Next("-storepass -keypass -srcstorepass -deststorepass -srckeypass -destkeypass -new")],
    ),
    program("apksigner", &[Joined("pass:")]),
    program("ssh-keygen", &[Flag("-N -P")]),
    subcommand("security", "create-keychain unlock-keychain", &[Flag("-p")]),
    subcommand("security", "add-generic-password add-internet-password", &[Flag("-w")]),
    program("zip unzip", &[Flag("-P")]),
    program("7z 7za 7zr 7zz rar unrar", &[Joined("-p -hp")]),
    // Accounts
    program("htpasswd", &[Htpasswd]),
    program("useradd usermod", &[Flag("-p")]),
];

/// The flags after one of these are its own, as in `sshpass -e ssh -p 2222`.
pub const WRAPPED: &str = "ssh scp sftp rsync ssh-copy-id";
