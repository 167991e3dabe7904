# Files as other companies send them. tests/e2e/test_file_formats.py has the binary formats, and
# tests/e2e/test_bad_files.py what is damaged, unfinished or too large.

- name: numbers and dates are read where the file leaves one meaning
  steps:
    - write:
        transformations/raw.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'csv')
        landing/0.csv: "id,day,amount\n1,2026-04-03,1234.5\n"
    - weir: run
    - write:
        landing/de.csv: "id;day;amount\n2;03.04.2026;1.234,50\n3;03.04.2026;1.234\n"
        landing/gb.csv: "id,day,amount\n4,03/04/2026,\"1,234.50\"\n5,13/04/2026,\"1,234\"\n"
        landing/us.csv: "id,day,amount\n6,4/3/2026,\"1,234,567\"\n7,4/13/2026 12:00 AM,\"-1,234\"\n"
        landing/fr.csv: "id;day;amount\n8;2026/04/03;1\u202f234,5\n9;3-Apr-2026;1 234\n"
        landing/ch.csv: "id|day|amount\n10|April 3, 2026|1'234.5\n"
        landing/quoted.csv: "id,day,amount\n11,05/05/2026,\"4,5\"\n"
    - {weir: run, says: [decimal comma, "`locale`", "`dateFormat`"], never_says: [rescued what]}
    - table: raw
      columns: [id, day, amount]
      rows: ["1|2026-04-03|1234.5", "2|2026-04-03|1234.5", "3|2026-04-03|1234", "4|2026-04-03|1234.5",
             "5|2026-04-13|1234", "6|2026-04-03|1234567", "7|2026-04-13|-1234", "8|2026-04-03|1234.5",
             "9|2026-04-03|1234", "10|2026-04-03|1234.5", "11|2026-05-05|4.5"]
    # What has two meanings is rescued, and the summary names the option.
    - write:
        landing/unclear.csv: "id,day,amount\n20,03/04/2026,\"1,234\"\n21,03/04/26,n/a\n"
        landing/mixed.csv: "id,day,amount\n22,13/04/2026,1\n23,04/13/2026,1\n24,03/04/2026,1\n"
    - {weir: run, says: ["2 values of 'amount'", "3 values of 'day'", "unclear.csv:2", "`dateFormat`", "`locale`"]}
    - sql: SELECT id, day, amount, _rescued_data:day AS d, _rescued_data:amount AS a FROM raw WHERE id >= 20
      rows: ["20|NULL|NULL|03/04/2026|1,234", "21|NULL|NULL|03/04/26|n/a", "22|2026-04-13|1|NULL|NULL",
             "23|2026-04-13|1|NULL|NULL", "24|NULL|1|03/04/2026|NULL"]
    - sql: SELECT day, amount FROM read_files('landing/unclear.csv', locale => 'en-GB', schema => 'id INT, day DATE, amount DOUBLE') WHERE id = 20
      rows: ["2026-04-03|1234"]
    - sql: SELECT day, amount FROM read_files('landing/unclear.csv', locale => 'de-DE', schema => 'id INT, day DATE, amount DOUBLE') WHERE id = 20
      rows: ["2026-04-03|1.234"]
    - {weir: "sql \"SELECT * FROM read_files('landing/0.csv', locale => 'qq-ZZ')\"", exit: 1, says: ["`locale`", de-DE]}

- name: inference leaves alone what only looks like a number
  steps:
    - write:
        a.csv: |
          zip;id;phone;ip;price
          007;12345678901234567890;123 456 789;192.168.100.200;2,5
          010;12345678901234567891;987 654 321;172.100.100.101;3,5
        b.csv: |
          tags,pair,price,day
          "1,2","100,200",5,03/04/2026
          "3,4","300,400",6,04/05/2026
    - sql: SELECT typeof(zip), typeof(id), typeof(phone), typeof(ip), typeof(price), cast(id AS STRING) FROM read_files('a.csv') WHERE zip = '007'
      rows: ["string|decimal(20,0)|string|string|double|12345678901234567890"]
    - sql: SELECT tags, pair, day FROM read_files('b.csv')
      rows: ["1,2|100,200|03/04/2026", "3,4|300,400|04/05/2026"]
    - {weir: "sql \"SELECT * FROM read_files('b.csv')\"", says: ["pair (holds '100,200')", "day (holds '03/04/2026')"]}
    - write: {c.csv: "item,price\ntea,$2\nTotal:,$2\n,\n", d.json: "{\"v\":\n{\"n\": 1}\n}\n"}
    - {weir: "sql \"SELECT * FROM read_files('c.csv')\"", says: ["price (holds '$2')", "c.csv:3: the last row seems to hold totals"]}
    - {sql: "SELECT v.n FROM read_files('d.json')", rows: [1]}

- name: XML rows keep their attributes, lists and new fields
  steps:
    - write:
        transformations/raw.sql: |
          CREATE OR REFRESH STREAMING TABLE books AS
          SELECT * FROM STREAM read_files('landing', format => 'xml', rowTag => 'book')
        landing/1.xml: |
          <?xml version="1.0"?>
          <shop xmlns="urn:shop" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
            <book id="007"><title> Tea &amp; <![CDATA[<cake>]]> </title><tag>a</tag><tag>b</tag>
              <price unit="EUR">2.5</price><year>2001</year></book>
            <book id="8&amp;9"><title/><tag>c</tag><price>3</price><year xsi:nil="true"/></book>
          </shop>
    - weir: run
    # Rows with no root, in another case, with a prefix.
    - write:
        landing/2.xml: |

          <x:Book id="9"><Year>soon</Year><pages>10</pages></x:Book>
          <x:Book id="10"><title>one</title><title>two</title><year></year></x:Book>
    - {weir: run, says: ["2.xml:2", "1 value of 'year'", "1 value of 'title'"]}
    - sql: SELECT _id, title, array_join(tag, '+'), price._unit, price._VALUE, year + 1, pages, _rescued_data:title AS t FROM books
      rows: ["007|Tea & <cake>|a+b|EUR|2.5|2002|NULL|NULL", "8&9||c|NULL|3|NULL|NULL|NULL",
             "9|NULL|NULL|NULL|NULL|NULL|10|NULL", "10|NULL|NULL|NULL|NULL|NULL|NULL|[\"one\",\"two\"]"]
    - sql: SELECT `@id`, price.v FROM read_files('landing/1.xml', rowTag => 'book', attributePrefix => '@', valueTag => 'v', inferColumnTypes => false)
      rows: ["007|2.5", "8&9|3"]
    - sql: SELECT price FROM read_files('landing/1.xml', rowTag => 'book', excludeAttribute => true)
      rows: [2.5, 3]
    - {weir: "sql \"SELECT * FROM read_files('landing/1.xml')\"", exit: 1, says: ["`rowTag`", "book, price, shop"]}
    - {weir: "sql \"SELECT * FROM read_files('landing/1.xml', rowTag => 'item', schema => 'a INT')\"", exit: 1, says: ["no element is named 'item'"]}
    - write: {landing/3.xml: "<shop>\n<book id='11'/>\n<book id='12'><title>R&D</title></book></shop>"}
    - {weir: run, exit: 1, says: ["3.xml:3", malformed]}
    - write: {landing/3.xml: "<!DOCTYPE shop [<!ENTITY e SYSTEM 'weir.yml'>]><shop><book><title>&e;</title></book></shop>"}
    - {weir: run, exit: 1, says: ["declares the entity 'e'"]}
    # "Łódź" in the encoding that the file declares.
    - write: {landing/3.xml: !!binary PD94bWwgdmVyc2lvbj0iMS4wIiBlbmNvZGluZz0iSVNPLTg4NTktMiI/Pjxib29rIGlkPSIxMSI+PHRpdGxlPqPzZLw8L3RpdGxlPjwvYm9vaz4=}
    - weir: run
    - {sql: "SELECT title FROM books WHERE _id = '11'", rows: [Łódź]}

- name: text is read by lines or whole, and any file as bytes
  steps:
    - write:
        transformations/raw.sql: |
          CREATE STREAMING TABLE lines AS SELECT * FROM STREAM read_files('landing', format => 'text');
          CREATE STREAMING TABLE files AS SELECT * FROM STREAM read_files('landing', format => 'binaryFile');
    - weir: run
    - write: {landing/a.log: "\uFEFFone, 1\r\n\ntwo;;three"}
    - weir: run
    - {table: lines, columns: [value], rows: ["one, 1", "", "two;;three"]}
    - {sql: "SELECT path LIKE 'file:/%/a.log', length, hex(left(content, 4)), year(modificationTime) > 2000 FROM files", rows: ["true|22|EFBBBF6F|true"]}
    - {sql: "SELECT length(value) FROM read_files('landing', format => 'text', wholeText => true)", rows: [19]}
    - {sql: "SELECT length(value) FROM read_files('landing', format => 'text', lineSep => ';;')", rows: [12, 5]}
    - {weir: "sql \"SELECT * FROM read_files('landing', format => 'text', schema => 'n INT')\"", exit: 1, says: ["only the columns"]}

- name: files are cleaned up after their release, and never before
  steps:
    - write:
        transformations/raw.sql: |
          CREATE STREAMING TABLE raw (CONSTRAINT small EXPECT (n < 100) ON VIOLATION FAIL UPDATE)
          AS SELECT * FROM STREAM read_files('landing', format => 'csv', cleanSource => '${way}',
            `cleanSource.retentionDuration` => '${keep}', `cleanSource.moveDestination` => '${to}')
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          configuration: {way: MOVE, keep: 0 seconds, to: /Volumes/old}
          mounts: {/Volumes/old: archive}
        landing/may/1.csv: "n\n1\n"
        landing/2.csv: "n\n200\n"
        archive/2.csv: "n\n-1\n"
    - {weir: run --conf to=landing/done, exit: 1, says: [moveDestination, within]}
    - {weir: run, exit: 1, says: [small]}
    - write: {landing/2.csv: "n\n2\n"}
    - weir: dry-run
    - {sql: "SELECT n FROM read_files('landing')", rows: [1, 2]}
    - {weir: run, says: [has moved 2 files]}
    - sql: SELECT regexp_extract(_metadata.file_path, 'archive/(.*)'), n FROM read_files('archive', format => 'csv')
      rows: ["may/1.csv|1", "2.csv|-1", "2.csv.2|2"]
    # The time counts from when a file was read.
    - write: {landing/3.csv: "n\n3\n"}
    - {weir: run --conf way=DELETE --conf "keep=1 second", never_says: [has deleted]}
    - {weir: run --conf way=DELETE --conf "keep=30 days", never_says: [has deleted]}
    - {sql: "SELECT n FROM read_files('landing')", rows: [3]}
    - {table: raw, columns: [n], rows: [1, 2, 3]}

- name: bad records and files are written where badRecordsPath says
  steps:
    - write:
        transformations/raw.sql: |
          CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'json', badRecordsPath => 'bad')
        landing/1.json: "{\"n\": 1}\n{oops}\n"
        landing/2.json: "[\n{\"n\": 2},\n{\"n\""
    - {weir: run, says: [2.json is set aside]}
    - weir: run
    - {table: raw, columns: [n], rows: [1]}
    - sql: SELECT path LIKE '%/1.json', record, reason FROM read_files('bad/*/bad_records')
      rows: ["true|{oops}|line 2: it is not a valid JSON object"]
    - {sql: "SELECT path LIKE '%/2.json', reason LIKE '%cut short%' FROM read_files('bad/*/bad_files')", rows: ["true|true"]}
    - {sql: SELECT _quarantine.text FROM quarantine(TABLE(raw)), rows: ["{oops}"]}

- name: titles, separators and repeated names that could shift a column
  steps:
    - write:
        transformations/raw.sql: CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'csv', ignoreCorruptFiles => true)
        landing/0.csv: "<html><body>503</body></html>\n"
        landing/1.csv: "store,amt,amt\nA,1,2\n"
    - {weir: run, says: [0.csv is set aside]}
    - write:
        landing/2.csv: "Store,Oslo,\n,,\nstore,amt,amt\nB,3,4\n\x1a"
        landing/3.csv: "\"sep=;\"\nnote;store;amt;amt\nx;C;5;6\n"
        landing/4.csv: "store,am"
    - {weir: run, says: [4.csv is set aside, within its header]}
    - {table: raw, columns: [store, amt1, amt2, note], rows: ["A|1|2|NULL", "B|3|4|NULL", "C|5|6|x"]}
    # A file that was read before is never set aside, since its rows would go.
    - write: {landing/1.csv: !!binary H4sI}
    - {weir: run --full-refresh raw, exit: 1, says: [1.csv, truncated]}
    - write:
        a.csv: "id;Preis, netto;Menge, kg\n1;1,5;2,5\n"
        b.csv: "1;1,5\n2;2,5\n"
        c.csv: "Sales report\n\nregion,2024,2025\nN,1,2\n"
        d.csv: "acct;lat;weight;code\n100.200.300;52.520;1,5;12E3\n"
        e.csv: "id;amt\n1;1.500\n"
        f.xml: "<Order><order n='1'/><order n='2'/></Order>"
    - {sql: "SELECT `Preis, netto` + `Menge, kg` FROM read_files('a.csv')", rows: [4]}
    - {sql: "SELECT sum(_c1) FROM read_files('b.csv', header => false)", rows: [4]}
    - {sql: "SELECT `2025` FROM read_files('c.csv')", rows: [2]}
    - {sql: "SELECT concat_ws(' ', acct, lat, weight, code) FROM read_files('d.csv')", rows: [100.200.300 52.520 1.5 12E3]}
    - {weir: "sql \"SELECT * FROM read_files('e.csv')\"", says: [may be a thousand, "`locale`"]}
    - {sql: "SELECT amt FROM read_files('e.csv', locale => 'de')", rows: [1500]}
    - {sql: "SELECT _n FROM read_files('f.xml', rowTag => 'order')", rows: [1, 2]}

- name: a file that another query needs is not cleaned up
  steps:
    - write:
        transformations/raw.sql: |
          CREATE STREAMING TABLE eager AS SELECT * FROM STREAM read_files('landing', schema => 'n INT',
            cleanSource => 'DELETE', `cleanSource.retentionDuration` => '0 days');
          CREATE STREAMING TABLE slow AS SELECT * FROM STREAM read_files('landing/a*', format => 'csv', schema => 'n INT', minFileAge => '1 hour');
          CREATE MATERIALIZED VIEW whole AS SELECT * FROM read_files('landing/b*');
        landing/a.csv: "n\n1\n"
        landing/b.csv: "n\n2\n"
        landing/b.csv.part: "n\n9\n"
        landing/c.csv: "n\n3\n"
    - {weir: run, says: [another query still needs, has deleted 1 file]}
    - {table: whole, columns: [n], rows: [2]}
    - {sql: "SELECT n FROM read_files('landing')", rows: [1, 2]}
