PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE claims (scope TEXT, task TEXT, run TEXT, landed REAL, PRIMARY KEY (scope, task));
INSERT INTO "claims" VALUES('main:docs/roadmap.md','1.1.2','20270105-210215-1f84',NULL);
INSERT INTO "claims" VALUES('main:docs/roadmap.md','1.1.1','20270105-210215-1f84',1799182935.9916551);
INSERT INTO "claims" VALUES('main:docs/roadmap.md','1.1.3','20270105-210215-1f84',NULL);
CREATE TABLE events (seq INTEGER PRIMARY KEY, run TEXT, task TEXT, kind TEXT, at REAL, body TEXT, note TEXT,
                     noteworthy INTEGER);
INSERT INTO "events" VALUES(1,'20270105-210215-1f84','','Noted',1799182935.1537757,'{"text":"launched with: tfdflow run --config @WORKSHOP@/tfdflow.toml"}','launched with: tfdflow run --config @WORKSHOP@/tfdflow.toml',1);
INSERT INTO "events" VALUES(2,'20270105-210215-1f84','','Noted',1799182935.1537757,'{"text":"tfdflow 0.1.0, Python 3.15.1, git version 2.39.5"}','tfdflow 0.1.0, Python 3.15.1, git version 2.39.5',1);
INSERT INTO "events" VALUES(3,'20270105-210215-1f84','','Noted',1799182935.1537757,'{"text":"lands on tfdflow/main, from 833199e278"}','lands on tfdflow/main, from 833199e278',1);
INSERT INTO "events" VALUES(4,'20270105-210215-1f84','','Noted',1799182935.1537757,'{"text":"docs/roadmap.md:3: only 1 of 4 tasks state dependencies, so tasks meant to run in order may overlap"}','docs/roadmap.md:3: only 1 of 4 tasks state dependencies, so tasks meant to run in order may overlap',1);
INSERT INTO "events" VALUES(5,'20270105-210215-1f84','','Noted',1799182935.1537757,'{"text":"preflight passed\ngit: git version 2.39.5 can make commits\npush: nothing is pushed\ndisk: 79.4 GB free for @WORKSHOP@/target.workshop\nhooks: no commit hooks\ntools: no program that the gates or the setup name is missing\nimports: nothing was seen to lead the gates into your checkout\nagent stand-in: runs sh"}','preflight passed
git: git version 2.39.5 can make commits
push: nothing is pushed
disk: 79.4 GB free for @WORKSHOP@/target.workshop
hooks: no commit hooks
tools: no program that the gates or the setup name is missing
imports: nothing was seen to lead the gates into your checkout
agent stand-in: runs sh',1);
INSERT INTO "events" VALUES(6,'20270105-210215-1f84','1.1.1','TaskAdded',1799182935.1537757,'{"task":"1.1.1","spec":{"id":"1.1.1","title":"Build part 1.1.1","workflow":"roadmap"}}','',0);
INSERT INTO "events" VALUES(7,'20270105-210215-1f84','1.1.2','TaskAdded',1799182935.1537757,'{"task":"1.1.2","spec":{"id":"1.1.2","title":"Build part 1.1.2","workflow":"roadmap"}}','',0);
INSERT INTO "events" VALUES(8,'20270105-210215-1f84','1.1.3','TaskAdded',1799182935.1537757,'{"task":"1.1.3","spec":{"id":"1.1.3","title":"Build part 1.1.3","workflow":"roadmap"}}','',0);
INSERT INTO "events" VALUES(9,'20270105-210215-1f84','1.1.4','TaskAdded',1799182935.1537757,'{"task":"1.1.4","spec":{"id":"1.1.4","title":"Build part 1.1.4","workflow":"roadmap"}}','',0);
INSERT INTO "events" VALUES(10,'20270105-210215-1f84','','GateStarted',1799182935.287662,'{"job":"20270105-210215-1f84/_gates/14d736a83db6.1","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","key":"14d736a83db66a5136c2d2afe1235790","purpose":"base"}','',0);
INSERT INTO "events" VALUES(11,'20270105-210215-1f84','1.1.2','JobStarted',1799182935.297951,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/plan.1","node":"plan","phase":"plan","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"planner","agent":"stand-in","waited":0.008,"prompt_bytes":1148}','plan: started stand-in',0);
INSERT INTO "events" VALUES(12,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.3011842,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/plan.1","node":"plan","phase":"plan","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"planner","agent":"stand-in","waited":0.012,"prompt_bytes":1148}','plan: started stand-in',0);
INSERT INTO "events" VALUES(13,'20270105-210215-1f84','1.1.3','JobStarted',1799182935.3025844,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/plan.1","node":"plan","phase":"plan","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"planner","agent":"stand-in","waited":0.013,"prompt_bytes":1148}','plan: started stand-in',0);
INSERT INTO "events" VALUES(14,'20270105-210215-1f84','1.1.2','JobFinished',1799182935.3755601,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/plan.1","node":"plan","role":"planner","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"summary":"The plan","items":[{"id":"a","title":"All of it","needs":[],"writes":[],"details":"","weight":"normal"}],"acceptance":[],"asks":[],"waits_for":[]}},"worktree":"read-1","seconds":0.013233423233032227}}','plan: pass',0);
INSERT INTO "events" VALUES(15,'20270105-210215-1f84','1.1.2','JobStarted',1799182935.3861816,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/design-review.1","node":"design-review","phase":"review","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"plan-reviewer","agent":"stand-in","waited":0.003,"prompt_bytes":922}','design-review: started stand-in',0);
INSERT INTO "events" VALUES(16,'20270105-210215-1f84','1.1.1','JobFinished',1799182935.3971422,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/plan.1","node":"plan","role":"planner","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"summary":"The plan","items":[{"id":"a","title":"All of it","needs":[],"writes":[],"details":"","weight":"normal"}],"acceptance":[],"asks":[],"waits_for":[]}},"worktree":"read-2","seconds":0.015461206436157227}}','plan: pass',0);
INSERT INTO "events" VALUES(17,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.3997717,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/design-review.1","node":"design-review","phase":"review","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"plan-reviewer","agent":"stand-in","waited":0.001,"prompt_bytes":922}','design-review: started stand-in',0);
INSERT INTO "events" VALUES(18,'20270105-210215-1f84','1.1.3','JobFinished',1799182935.4189239,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/plan.1","node":"plan","role":"planner","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"summary":"The plan","items":[{"id":"a","title":"A part","needs":[],"writes":["src/*/a.txt"],"details":"","weight":"normal"},{"id":"b","title":"A part","needs":["a"],"writes":["src/*/b.txt"],"details":"","weight":"normal"}],"acceptance":[],"asks":[],"waits_for":[]}},"worktree":"read-3","seconds":0.013767719268798828}}','plan: pass',0);
INSERT INTO "events" VALUES(19,'20270105-210215-1f84','1.1.3','JobStarted',1799182935.423326,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/design-review.1","node":"design-review","phase":"review","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"plan-reviewer","agent":"stand-in","prompt_bytes":982}','design-review: started stand-in',0);
INSERT INTO "events" VALUES(20,'20270105-210215-1f84','1.1.2','JobFinished',1799182935.4347334,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/design-review.1","node":"design-review","role":"plan-reviewer","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-1","seconds":0.010025501251220703}}','design-review: pass',0);
INSERT INTO "events" VALUES(21,'20270105-210215-1f84','','GateFinished',1799182935.4510415,'{"job":"20270105-210215-1f84/_gates/14d736a83db6.1","result":"green","seconds":0.01376199722290039}','',0);
INSERT INTO "events" VALUES(22,'20270105-210215-1f84','1.1.2','HeadMoved',1799182935.4694052,'{"task":"1.1.2","base":"833199e2780560e9431836ae6a9435e5b21bbe00","head":"833199e2780560e9431836ae6a9435e5b21bbe00"}','',0);
INSERT INTO "events" VALUES(23,'20270105-210215-1f84','1.1.2','JobStarted',1799182935.4754214,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/build.a.1","node":"build","item":"a","phase":"implement","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"engineer","agent":"stand-in","waited":0.007,"prompt_bytes":1056}','build a: started stand-in',0);
INSERT INTO "events" VALUES(24,'20270105-210215-1f84','1.1.3','JobFinished',1799182935.4859116,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/design-review.1","node":"design-review","role":"plan-reviewer","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-3","seconds":0.01077723503112793}}','design-review: pass',0);
INSERT INTO "events" VALUES(25,'20270105-210215-1f84','1.1.1','JobFinished',1799182935.4924064,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/design-review.1","node":"design-review","role":"plan-reviewer","agent":"stand-in","outcome":{"commit":"833199e2780560e9431836ae6a9435e5b21bbe00","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-2","seconds":0.009648323059082031}}','design-review: pass',0);
INSERT INTO "events" VALUES(26,'20270105-210215-1f84','1.1.1','HeadMoved',1799182935.5006833,'{"task":"1.1.1","base":"833199e2780560e9431836ae6a9435e5b21bbe00","head":"833199e2780560e9431836ae6a9435e5b21bbe00"}','',0);
INSERT INTO "events" VALUES(27,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.5113194,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/build.a.1","node":"build","item":"a","phase":"implement","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"engineer","agent":"stand-in","waited":0.011,"prompt_bytes":1056}','build a: started stand-in',0);
INSERT INTO "events" VALUES(28,'20270105-210215-1f84','1.1.3','HeadMoved',1799182935.5143843,'{"task":"1.1.3","base":"833199e2780560e9431836ae6a9435e5b21bbe00","head":"833199e2780560e9431836ae6a9435e5b21bbe00"}','',0);
INSERT INTO "events" VALUES(29,'20270105-210215-1f84','1.1.3','JobStarted',1799182935.5228207,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/build.a.1","node":"build","item":"a","phase":"implement","commit":"833199e2780560e9431836ae6a9435e5b21bbe00","role":"engineer","agent":"stand-in","waited":0.023,"prompt_bytes":1134}','build a: started stand-in',0);
INSERT INTO "events" VALUES(30,'20270105-210215-1f84','1.1.2','JobFinished',1799182935.6140947,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/build.a.1","node":"build","item":"a","role":"engineer","agent":"stand-in","outcome":{"commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31","answer":{"reply":{"summary":"Built"}},"changed":["src/1.1.2/a.txt"],"worktree":"build-5","seconds":0.009384393692016602},"head":"6fff5749449d83b03d92fc81d685b6d1279cfa31"}','build a: pass',0);
INSERT INTO "events" VALUES(31,'20270105-210215-1f84','1.1.3','JobFinished',1799182935.6514251,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/build.a.1","node":"build","item":"a","role":"engineer","agent":"stand-in","outcome":{"commit":"8353f9e02b2afd6d59fc6823976cbcbb67480c1f","answer":{"reply":{"summary":"Built"}},"changed":["src/1.1.3/a.txt"],"worktree":"build-7","seconds":0.012239456176757812},"head":"8353f9e02b2afd6d59fc6823976cbcbb67480c1f"}','build a: pass',0);
INSERT INTO "events" VALUES(32,'20270105-210215-1f84','1.1.3','JobStarted',1799182935.6542683,'{"task":"1.1.3","job":"20270105-210215-1f84/1.1.3/build.b.1","node":"build","item":"b","phase":"implement","commit":"8353f9e02b2afd6d59fc6823976cbcbb67480c1f","role":"engineer","agent":"stand-in","waited":0.001,"prompt_bytes":1143}','build b: started stand-in',0);
INSERT INTO "events" VALUES(33,'20270105-210215-1f84','1.1.1','JobFinished',1799182935.6575673,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/build.a.1","node":"build","item":"a","role":"engineer","agent":"stand-in","outcome":{"commit":"a0220929ed493e63b17a79e9b63a86082c021992","answer":{"reply":{"summary":"Built"}},"changed":["src/1.1.1/a.txt"],"worktree":"build-6","seconds":0.009908676147460938},"head":"a0220929ed493e63b17a79e9b63a86082c021992"}','build a: pass',0);
INSERT INTO "events" VALUES(34,'20270105-210215-1f84','','GateStarted',1799182935.6632991,'{"job":"20270105-210215-1f84/_gates/ddb4365ffc42.1","commit":"9f4fbd8a0fc982c1326fc1fc87d01797061603dd","key":"ddb4365ffc42994022234aece1235790","tasks":["1.1.2"]}','',0);
INSERT INTO "events" VALUES(35,'20270105-210215-1f84','','GateFinished',1799182935.7118547,'{"job":"20270105-210215-1f84/_gates/ddb4365ffc42.1","result":"green","seconds":0.024360179901123047}','',0);
INSERT INTO "events" VALUES(36,'20270105-210215-1f84','1.1.2','Ruled',1799182935.7186253,'{"task":"1.1.2","node":"gate","verdict":"pass","evidence":"passed: sh \"$HOME/stand-in.sh\" gate"}','gate: pass',0);
INSERT INTO "events" VALUES(37,'20270105-210215-1f84','','GateStarted',1799182935.7203832,'{"job":"20270105-210215-1f84/_gates/e769d44ea3cb.1","commit":"c35cd1e29815ffcb621f512eb317e4bc077c1f81","key":"e769d44ea3cb7eb60b25fb4be1235790","tasks":["1.1.2","1.1.1"]}','',0);
INSERT INTO "events" VALUES(38,'20270105-210215-1f84','1.1.2','JobStarted',1799182935.7245057,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/code-review.1","node":"code-review","phase":"review","commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31","role":"code-reviewer","agent":"stand-in","waited":0.005,"prompt_bytes":1028}','code-review: started stand-in',0);
INSERT INTO "events" VALUES(39,'20270105-210215-1f84','1.1.2','JobStarted',1799182935.7258647,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/expert-review.1","node":"expert-review","phase":"review","commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31","role":"expert-reviewer","agent":"stand-in","waited":0.006,"prompt_bytes":1038}','expert-review: started stand-in',0);
INSERT INTO "events" VALUES(40,'20270105-210215-1f84','','GateFinished',1799182935.7623913,'{"job":"20270105-210215-1f84/_gates/e769d44ea3cb.1","result":"green","seconds":0.014417171478271484}','',0);
INSERT INTO "events" VALUES(41,'20270105-210215-1f84','1.1.1','Ruled',1799182935.7674186,'{"task":"1.1.1","node":"gate","verdict":"pass","evidence":"passed: sh \"$HOME/stand-in.sh\" gate"}','gate: pass',0);
INSERT INTO "events" VALUES(42,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.7761977,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/code-review.1","node":"code-review","phase":"review","commit":"a0220929ed493e63b17a79e9b63a86082c021992","role":"code-reviewer","agent":"stand-in","waited":0.004,"prompt_bytes":1028}','code-review: started stand-in',0);
INSERT INTO "events" VALUES(43,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.7792211,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/expert-review.1","node":"expert-review","phase":"review","commit":"a0220929ed493e63b17a79e9b63a86082c021992","role":"expert-reviewer","agent":"stand-in","waited":0.007,"prompt_bytes":1038}','expert-review: started stand-in',0);
INSERT INTO "events" VALUES(44,'20270105-210215-1f84','1.1.2','JobFinished',1799182935.7836244,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/code-review.1","node":"code-review","role":"code-reviewer","agent":"stand-in","outcome":{"commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31","answer":{"reply":{"verdict":"fail","findings":[{"severity":"major","text":"The wrong approach"}],"summary":"","proposals":[]}},"worktree":"read-1","seconds":0.008325338363647461},"verdict":"fail","findings":[{"severity":"major","text":"The wrong approach"}]}','code-review: fail',0);
INSERT INTO "events" VALUES(45,'20270105-210215-1f84','1.1.2','JobFinished',1799182935.7923472,'{"task":"1.1.2","job":"20270105-210215-1f84/1.1.2/expert-review.1","node":"expert-review","role":"expert-reviewer","agent":"stand-in","outcome":{"commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-2","seconds":0.008365392684936523}}','expert-review: pass',0);
INSERT INTO "events" VALUES(46,'20270105-210215-1f84','','GateStarted',1799182935.8208354,'{"job":"20270105-210215-1f84/_gates/586ab9769f45.1","commit":"9084370c62654e17bfb5f3006c7a23e19d6b71a8","key":"586ab9769f4540ef305519d5e1235790","tasks":["1.1.3"],"purpose":"early"}','',0);
INSERT INTO "events" VALUES(47,'20270105-210215-1f84','1.1.1','JobFinished',1799182935.8576634,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/code-review.1","node":"code-review","role":"code-reviewer","agent":"stand-in","outcome":{"commit":"a0220929ed493e63b17a79e9b63a86082c021992","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-3","seconds":0.017394304275512695}}','code-review: pass',0);
INSERT INTO "events" VALUES(48,'20270105-210215-1f84','1.1.2','BranchKept',1799182935.8619483,'{"task":"1.1.2","branch":"tfdflow/task/1.1.2","commit":"6fff5749449d83b03d92fc81d685b6d1279cfa31"}','its work is on the branch tfdflow/task/1.1.2',1);
INSERT INTO "events" VALUES(49,'20270105-210215-1f84','1.1.2','Parked',1799182935.869668,'{"task":"1.1.2","node":"code-review","reason":"code-review refused the work","evidence":"[major] The wrong approach"}','parked: code-review refused the work
[major] The wrong approach',1);
INSERT INTO "events" VALUES(50,'20270105-210215-1f84','1.1.1','JobFinished',1799182935.8755479,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/expert-review.1","node":"expert-review","role":"expert-reviewer","agent":"stand-in","outcome":{"commit":"a0220929ed493e63b17a79e9b63a86082c021992","answer":{"reply":{"verdict":"pass","findings":[],"summary":"","proposals":[]}},"worktree":"read-8","seconds":0.011879205703735352}}','expert-review: pass',0);
INSERT INTO "events" VALUES(51,'20270105-210215-1f84','','GateFinished',1799182935.9064951,'{"job":"20270105-210215-1f84/_gates/586ab9769f45.1","result":"green","seconds":0.026660442352294922}','',0);
INSERT INTO "events" VALUES(52,'20270105-210215-1f84','1.1.2','Assessed',1799182935.9094544,'{"task":"1.1.2","classification":"continue-manual","reason":"code-review refuses it: mend it, give a note, or override","next":"open 1.1.2"}','assessed as continue-manual: code-review refuses it: mend it, give a note, or override',1);
INSERT INTO "events" VALUES(53,'20270105-210215-1f84','','GateStarted',1799182935.9216774,'{"job":"20270105-210215-1f84/_gates/ca29c6d91941.1","commit":"bf5e16bf36d6e4e6d8f313a1bcbfbf73bf92bee0","key":"ca29c6d91941fb29c72d77bae1235790","tasks":["1.1.1"],"purpose":"land"}','',0);
INSERT INTO "events" VALUES(54,'20270105-210215-1f84','','GateFinished',1799182935.9559,'{"job":"20270105-210215-1f84/_gates/ca29c6d91941.1","result":"green","seconds":0.017537355422973633}','',0);
INSERT INTO "events" VALUES(55,'20270105-210215-1f84','1.1.1','Landing',1799182935.9585528,'{"task":"1.1.1","commit":"bf5e16bf36d6e4e6d8f313a1bcbfbf73bf92bee0"}','',0);
INSERT INTO "events" VALUES(56,'20270105-210215-1f84','1.1.1','Landed',1799182935.9899712,'{"task":"1.1.1","commit":"bf5e16bf36d6e4e6d8f313a1bcbfbf73bf92bee0"}','landed as bf5e16bf36',1);
INSERT INTO "events" VALUES(57,'20270105-210215-1f84','1.1.1','JobStarted',1799182935.9977634,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/audit.1","node":"audit","phase":"audit","commit":"bf5e16bf36d6e4e6d8f313a1bcbfbf73bf92bee0","role":"auditor","agent":"stand-in","waited":0.004,"prompt_bytes":806}','audit: started stand-in',0);
INSERT INTO "events" VALUES(58,'20270105-210215-1f84','1.1.1','JobFinished',1799182936.0458596,'{"task":"1.1.1","job":"20270105-210215-1f84/1.1.1/audit.1","node":"audit","role":"auditor","agent":"stand-in","outcome":{"commit":"bf5e16bf36d6e4e6d8f313a1bcbfbf73bf92bee0","answer":{"reply":{"summary":"Nothing found","proposals":[]}},"worktree":"read-1","seconds":0.004045009613037109}}','audit: pass',0);
CREATE TABLE open_gates (job TEXT PRIMARY KEY, run TEXT, body TEXT);
CREATE TABLE passes (key TEXT PRIMARY KEY, job TEXT, seconds REAL, excerpt TEXT);
INSERT INTO "passes" VALUES('14d736a83db66a5136c2d2afe1235790','20270105-210215-1f84/_gates/14d736a83db6.1',0.013761997222900391,'passed: sh "$HOME/stand-in.sh" gate');
INSERT INTO "passes" VALUES('ddb4365ffc42994022234aece1235790','20270105-210215-1f84/_gates/ddb4365ffc42.1',0.024360179901123047,'passed: sh "$HOME/stand-in.sh" gate');
INSERT INTO "passes" VALUES('e769d44ea3cb7eb60b25fb4be1235790','20270105-210215-1f84/_gates/e769d44ea3cb.1',0.014417171478271484,'passed: sh "$HOME/stand-in.sh" gate');
INSERT INTO "passes" VALUES('586ab9769f4540ef305519d5e1235790','20270105-210215-1f84/_gates/586ab9769f45.1',0.026660442352294922,'passed: sh "$HOME/stand-in.sh" gate');
INSERT INTO "passes" VALUES('ca29c6d91941fb29c72d77bae1235790','20270105-210215-1f84/_gates/ca29c6d91941.1',0.017537355422973633,'passed: sh "$HOME/stand-in.sh" gate');
CREATE TABLE pauses (agent TEXT PRIMARY KEY, until REAL, reason TEXT);
CREATE TABLE proposals (scope TEXT, key TEXT, run TEXT, task TEXT, step TEXT, title TEXT, text TEXT, decision TEXT,
                        PRIMARY KEY (scope, key));
CREATE TABLE runs (id TEXT PRIMARY KEY, started REAL, target TEXT, start TEXT, state TEXT DEFAULT 'running',
                   reason TEXT DEFAULT '', changed REAL);
INSERT INTO "runs" VALUES('20270105-210215-1f84',1799182935.153266,'tfdflow/main','833199e2780560e9431836ae6a9435e5b21bbe00','running','',NULL);
CREATE TABLE spend (run TEXT, task TEXT, role TEXT, agent TEXT, model TEXT, calls INTEGER, seconds REAL,
                    tokens INTEGER, cost REAL, priced INTEGER, PRIMARY KEY (run, task, role, agent, model))
                    WITHOUT ROWID;
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','auditor','stand-in','',1,0.0040450096130371094,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','code-reviewer','stand-in','',1,0.017394304275512695,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','engineer','stand-in','',1,0.0099086761474609375,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','expert-reviewer','stand-in','',1,0.011879205703735352,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','plan-reviewer','stand-in','',1,0.0096483230590820313,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.1','planner','stand-in','',1,0.015461206436157227,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.2','code-reviewer','stand-in','',1,0.0083253383636474609,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.2','engineer','stand-in','',1,0.0093843936920166016,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.2','expert-reviewer','stand-in','',1,0.0083653926849365234,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.2','plan-reviewer','stand-in','',1,0.010025501251220703,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.2','planner','stand-in','',1,0.013233423233032227,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.3','engineer','stand-in','',1,0.012239456176757813,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.3','plan-reviewer','stand-in','',1,0.01077723503112793,0,0.0,0);
INSERT INTO "spend" VALUES('20270105-210215-1f84','1.1.3','planner','stand-in','',1,0.013767719268798828,0,0.0,0);
CREATE TABLE tasks (run TEXT, id TEXT, title TEXT, origin TEXT, status TEXT, detail TEXT, needs TEXT, next TEXT,
                    PRIMARY KEY (run, id));
INSERT INTO "tasks" VALUES('20270105-210215-1f84','1.1.1','Build part 1.1.1','roadmap','landed','bf5e16bf36','[]','');
INSERT INTO "tasks" VALUES('20270105-210215-1f84','1.1.2','Build part 1.1.2','roadmap','parked','code-review refused the work','[]','retry 1.1.2');
INSERT INTO "tasks" VALUES('20270105-210215-1f84','1.1.3','Build part 1.1.3','roadmap','working','build b','[]','');
INSERT INTO "tasks" VALUES('20270105-210215-1f84','1.1.4','Build part 1.1.4','roadmap','waiting','needs 1.1.2','["1.1.2"]','');
CREATE INDEX events_by_task ON events (run, task);
CREATE INDEX events_by_kind ON events (kind, run);
CREATE INDEX noteworthy_events ON events (run) WHERE noteworthy;
CREATE TRIGGER run_changed AFTER INSERT ON events WHEN new.kind = 'RunChanged' BEGIN
    UPDATE runs SET state = json_extract(new.body, '$.state'), changed = new.at,
                    reason = coalesce(json_extract(new.body, '$.reason'), '') WHERE id = new.run;
END;
CREATE TRIGGER task_added AFTER INSERT ON events WHEN new.kind = 'TaskAdded' BEGIN
    INSERT INTO tasks VALUES (new.run, new.task, json_extract(new.body, '$.spec.title'),
                              coalesce(json_extract(new.body, '$.spec.origin'), 'roadmap'), 'waiting', '', '[]', '');
END;
CREATE TRIGGER gate_started AFTER INSERT ON events WHEN new.kind = 'GateStarted' BEGIN
    INSERT INTO open_gates VALUES (json_extract(new.body, '$.job'), new.run, new.body);
END;
CREATE TRIGGER gate_finished AFTER INSERT ON events WHEN new.kind = 'GateFinished' BEGIN
    DELETE FROM open_gates WHERE job = json_extract(new.body, '$.job');
END;
CREATE TRIGGER call_finished AFTER INSERT ON events
WHEN new.kind = 'JobFinished' AND json_extract(new.body, '$.agent') != '' BEGIN
    INSERT INTO spend VALUES (
        new.run, new.task, json_extract(new.body, '$.role'), json_extract(new.body, '$.agent'),
        coalesce(json_extract(new.body, '$.outcome.answer.model'), ''),
        coalesce(json_extract(new.body, '$.outcome.answer.fault.kind'), '') NOT IN ('limit', 'overload'),
        coalesce(json_extract(new.body, '$.outcome.seconds'), 0),
        coalesce(json_extract(new.body, '$.outcome.answer.usage.input_tokens'), 0)
            + coalesce(json_extract(new.body, '$.outcome.answer.usage.output_tokens'), 0),
        coalesce(json_extract(new.body, '$.outcome.answer.usage.cost'), 0),
        json_extract(new.body, '$.outcome.answer.usage.cost') IS NOT NULL
    ) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, seconds = seconds + excluded.seconds,
        tokens = tokens + excluded.tokens, cost = cost + excluded.cost, priced = priced + excluded.priced;
END;
COMMIT;
PRAGMA user_version = 1;
