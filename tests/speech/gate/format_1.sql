-- A commit log as format 1 wrote it. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE auricle_counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "auricle_counters" VALUES('format',1);
INSERT INTO "auricle_counters" VALUES('last',3);
INSERT INTO "auricle_counters" VALUES('pruned',0);
CREATE TABLE auricle_decisions (
	position BIGINT NOT NULL, 
	idempotency_key TEXT NOT NULL, 
	is_hold BOOLEAN NOT NULL, 
	verdict TEXT NOT NULL, 
	decided_at_ms BIGINT NOT NULL, 
	open_until_ms BIGINT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (idempotency_key, is_hold)
);
INSERT INTO "auricle_decisions" VALUES(1,'a',1,'confirm',1000,NULL,'{"cursor":0,"epoch":0,"position":1,"idempotency_key":"a","session_id":"s","call_id":null,"track":"main","item_id":"a","text":"两百块","language":"zh","confidence":0.9,"speaker":null,"start_ms":0,"end_ms":900,"frame_range":[0,44],"entities":[{"kind":"amount","text":"两百块","value":"200 CNY","span":[0,3],"start_ms":0,"end_ms":900,"confidence":0.6}],"reasons":[],"policy":"p-v1","vad_profile":"v-v1","transcription_profile":"t-v1","decided_at_ms":1000,"type":"gate.held","verdict":"confirm","expires_at_ms":61000}');
INSERT INTO "auricle_decisions" VALUES(2,'a',0,'commit',2000,NULL,'{"cursor":0,"epoch":0,"position":2,"idempotency_key":"a","session_id":"s","call_id":null,"track":"main","item_id":"a","text":"两百块","language":"zh","confidence":0.9,"speaker":null,"start_ms":0,"end_ms":900,"frame_range":[0,44],"entities":[{"kind":"amount","text":"两百块","value":"200 CNY","span":[0,3],"start_ms":0,"end_ms":900,"confidence":0.6}],"reasons":[{"check":"confirmation","message":"It was confirmed."}],"policy":"p-v1","vad_profile":"v-v1","transcription_profile":"t-v1","decided_at_ms":2000,"type":"gate.committed","verdict":"commit"}');
INSERT INTO "auricle_decisions" VALUES(3,'b',0,'reject',3000,NULL,'{"cursor":0,"epoch":0,"position":3,"idempotency_key":"b","session_id":"s","call_id":null,"track":"main","item_id":"b","text":"嗯","language":"zh","confidence":0.9,"speaker":null,"start_ms":0,"end_ms":900,"frame_range":[0,44],"entities":[],"reasons":[{"check":"backchannel","message":"It only shows that the caller is listening."}],"policy":"p-v1","vad_profile":"v-v1","transcription_profile":"t-v1","decided_at_ms":3000,"type":"gate.rejected","verdict":"reject"}');
CREATE INDEX ix_auricle_decisions_decided_at_ms ON auricle_decisions (decided_at_ms);
CREATE INDEX ix_auricle_decisions_open_until_ms ON auricle_decisions (open_until_ms);
COMMIT;
