//! Values that go on over several lines.

use crate::mask::{Masker, tests::assert_rows};

#[test]
fn a_value_on_the_next_lines_is_masked() {
    assert_rows(
        r#"password: |¶  «plum-otter-7731»¶host: db
        password: >-¶  «plum»¶¶  «otter heron»¶host: db
        password: |+ # rotate¶  «hunter»¶# kept
        db:¶  password: !!binary |2-¶    «aHVudGVyMg==»¶  host: db
        users:¶- password: &first |¶    «hunter2»¶  name: bob¶- name: eve
        users:¶- name: bob¶  "password": |¶    «hunter2»¶- name: eve
        - name: DB_PASSWORD¶  value: |¶    «hunter2»¶- name: HOST
        password: |¶  «Correct Horse Battery»
        secret: |¶  «# for staging»¶  «hunter2»
        s3-token: >¶  «¤»¶  «abc»
        password:¶  «hunter2»¶host: db
        password: # rotate¶  # soon¶  "«two words»" # kept¶host: db
        password = """¶«plum»¶«otter»"""¶host = "db"
        PASSWORD = r'''«hunter2»'''
        password = """\¶  «hunter2»¶"""
        password = <<-EOT¶  «hunter2»¶EOT
        const apiKey =¶  "«¤»";
        <password>¶  «hunter2»¶</password>"#,
    );
}

#[test]
fn what_stands_before_each_line_stays() {
    assert_rows(
        "+password: |¶+  «hunter2»¶+host: db
        -password: |¶-  «hunter2»¶ host: db
        @@ -1 +1 @@¶ password: |¶-  «hunter2»¶+  «hunter3»¶ host: db
        @@ -1 +1 @@¶   password:¶-    «hunter2»¶+    «hunter3»¶   host: db
        @@ -4 +4 @@ password: |¶-  «hunter2»¶+  «hunter3»¶ host: db
        9:password: |¶10-  «hunter2»¶11-host: db
        9-password: |¶10:  «hunter2»¶11-host: db
        a.yml:9:  password: |¶a.yml-10-    «hunter2»¶a.yml-11-  host: db¶--
        a.yml-9-password: |¶a.yml-10-  «hunter2»¶b.yml-1-  host: db
        ¶     9\tpassword: |¶    10\t  «hunter2»¶    11\thost: db
        # password: |¶#   «hunter2»¶# host: db
        web-1  | 10:11:12 password: |¶web-1  | 10:11:13   «hunter2»¶web-1  | 10:11:13 done
        +password = '''¶+«hunter2»¶+'''
        3:password = '''¶4-«hunter2»¶5-'''
        password: |\r¶  «plum»\r¶\r¶  «otter»\r¶host: db\r¶",
    );
}

#[test]
fn mappings_code_and_descriptions_are_left_alone() {
    assert_rows(
        r#"password:¶  type: string¶  minLength: 8
        password:¶  valueFrom:¶    secretKeyRef: db
        secret:¶  - name1¶  - name2
        password:¶host: db
        password: |¶host: db
        password: |¶  {{ .Values.password }}
        password: >¶  The password of the account.¶  It is never shown.
        password: !vault |¶  $ANSIBLE_VAULT;1.1;AES256¶  6162
        if not password:¶    raise Missing
        bad_password:¶    return;
        password:¶    used to log in
        password: |x| x.len()¶  .max(4)
        password =¶    read_password();
        <password>¶  <length>12</length>¶</password>"#,
    );
}

#[test]
fn a_block_is_one_secret() {
    let text = "password: |\n  plum\n  token=a1B2c3D4e5F6a1B2\n  heron\n";
    assert_eq!(Masker::default().all(text.into()).count, 1);
}
