//! Every secret here is made up. The rows are read as in [`crate::mask::tests`].

use crate::mask::tests::assert_rows;

#[test]
fn a_known_program_s_password_is_masked() {
    assert_rows(
        r#"redis-cli -h cache -a «plum-otter-7731» ping
        redis-cli auth «heron»
        root 71 1 0 09:14 ? 00:00:00 /usr/bin/python3 -c input() redis-cli -a «heron»
        sshpass -p «heron» ssh -p 2222 bob@db
        mongosh -u mongosh -p «mongosh» shop
        mysqladmin -uroot -p«heron» status
        mariadb-dump -p'«two words»' shop | gzip
        mysql -p«-her0n»; zip -P «(her0n» a.zip
        for host in a b; do sshpass -p «heron» true; done
        mysql.exe -p«123456»
        docker login -u bob -p «heron» && docker run -p 8080 web
        helm registry login acme.example -p «heron»
        ldapsearch -xw «heron» -b dc=acme
        sqlcmd -U sa -P«Her0n;x&y» -Q x
        sqlplus -s scott/«tiger»@db:1521/shop @run.sql
        smbclient //nas/a -U bob%«heron»
        openssl rsa -passin pass:«heron» -passout "pass:«two words»" -keyform PEM
        keytool -list -storepass «changeit»
        zip -rP «heron» a.zip docs; 7z x -p«heron» a.7z
        htpasswd -b users bob «heron»; htpasswd -nbB -C 10 bob «heron»
        ipmitool -U ADMIN -P «ADMIN» sdr
        mosquitto_sub -p 1883 -P «heron» -t a
        lftp -u bob,«heron» acme.example
        curl -ubob:«heron» a; curl --user=bob:«heron» a; curl -fsSu "bob:«two words»" a
        xfreerdp /u:bob /p:«heron» /v:pc
        cloudflared tunnel run --token «heron»
        rabbitmqctl -n mq add_user bob «heron»"#,
    );
}

#[test]
fn any_program_s_password_flag_is_masked() {
    assert_rows(
        r#"app --password «heron» --port 80
        app -u bob -p «her0n1»; app -ubob -p«plum-otter-7731»
        app -password «heron»
        wget --http-password «heron» acme.example
        app --db-pass «heron» --pass «her0n»
        redis-server --requirepass «heron» --masterauth «egret»
        app --db-pass=«heron» -token «plum-otter-7731»
        requirepass «heron»
        java -Dshop.db.password=«heron» -jar a.jar
        mount -o user=bob,password=«heron»,ro //nas/a /mnt
        SSHPASS=«heron» REDISCLI_AUTH=«egret» run
        app -dsn bob:«p@ss:1»@tcp(db:3306)/shop
        jdbc:oracle:thin:scott/«tiger»@db
        echo '«heron»' | sudo -S true; echo bob:«heron» | chpasswd"#,
    );
}

#[test]
fn a_command_is_read_however_it_is_shown() {
    assert_rows(
        "redis-cli\0-a\0«heron»\0ping\0
        redis-cli^@-a^@«heron»^@ping^@
        redis-cli-a«plum-otter-7731ping»
        /usr/bin/mysql-uroot-p«hunter2-hdb.example»
        python3app.py--password«hunter2--port80»
        mongodump \\¶  -u bob \\¶  -p «heron» \\¶  --gzip
        test: [\"CMD\", \"redis-cli\", \"-a\", \"«heron»\", \"ping\"]
        args:¶  - --requirepass¶  - «heron»¶test:¶- redis-cli¶- -a¶- '«heron»'¶- ping
        run(['app', '--password',¶  '«heron»'])
        system(\"mysql -p«heron»\"); sh -c 'zip -P «heron»'
        {\"log\":\"sshpass -p \\\"«two words»\\\" ssh db\\n\"}
        rows=$(mysql -p«heron») and `redis-cli -a «her0n`x»`",
    );
}

#[test]
fn other_flags_references_and_manuals_are_left_alone() {
    assert_rows(
        r#"sshpass -e ssh -p 2222 db; sshpass -f file scp -p notes db:
        docker run --name mongo -p 27017:27017 mongo
        docker run -p 8080 login; mysql -p shop; mysql -P 3306; unzip -p a.zip
        find /var/lib/mysql -perm 600 -print
        redis-cli -a "$REDIS_PASSWORD" ping; sshpass -p $1 true; mysql -p${PW}; zip -P <password>
        run(["redis-cli", "-a", given]); run("mysql -p" + given + " shop")
        psql --no-password shop; ansible --ask-pass site.yml; docker login --password-stdin acme.example
        mysql --password 2>/dev/null; Error("--password", "A password is required"); x --security-policy=123456
        journalctl -u nginx -p warning; ps -u bob -p 123456; docker run -u bob -p 53:53/udp dns
        ffmpeg -pass 2 a.mp4; opt -run-pass mem2reg
        -p, --password PASSWORD¶--password string¶--password    Login secret¶--password Sets the login
        htpasswd -c users bob; sqlplus / as sysdba; sqlplus /nolog @sql/run.sql
        mysql-python-1.2.5.zip¶mysql-connector-python3¶mariadb-plugin-connect¶redis-cli-alpine
        %s:%s@tcp(%s)/shop user:password@tcp(db)/shop bob@tcp(db)/shop"#,
    );
}

#[test]
fn a_question_keeps_its_words() {
    assert_rows(
        "reset my password please
        what does --password do
        why is the token expired
        what does mysql -p do
        explain redis-cli -a flag
        what is ssh -p 2222
        is sshpass -p dangerous
        how do I make docker login -p quieter
        redis-cli -a prints a warning, why?
        what does requirepass protect
        does zip -P encrypt file names
        how does rabbitmqctl add_user handle special characters
        what does vault login return
        my password is wrong, the password is base64-encoded and the passphrase is 12-characters long",
    );
}

#[test]
fn a_question_loses_its_password() {
    assert_rows(
        "why does redis-cli -a «plum-otter-7731» fail
        why does mysql -p«heron» fail
        why does mongosh -u bob -p «heron» fail
        my password is «hunter2», is it weak?
        log in with password «Zq8!kettle», and set the password to «Zq8kettle22»
        The wifi password is \"«P@ssword»\".",
    );
}
