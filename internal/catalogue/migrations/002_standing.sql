-- What a server's current result is chosen by. Go fills in the results whose launch is empty.
ALTER TABLE result ADD COLUMN launch text NOT NULL DEFAULT ''; -- a hash of how the server was started
ALTER TABLE result ADD COLUMN secrets text NOT NULL DEFAULT ''; -- a keyed hash of that launch's secret values
ALTER TABLE result ADD COLUMN asked bigint NOT NULL DEFAULT 0; -- when the last job that ended with it was submitted
ALTER TABLE result ADD COLUMN aside boolean NOT NULL DEFAULT FALSE;
ALTER TABLE result ADD COLUMN cleared boolean NOT NULL DEFAULT FALSE; -- a failure whose launch has since been audited clean
ALTER TABLE result ADD COLUMN probe bigint; -- of a rematched result: the one whose probe it repeats

UPDATE result SET asked = jobs.submitted, aside = (jobs.aside = 1)
FROM (
    SELECT result_id, max(submitted) AS submitted, min(CASE WHEN spec LIKE '%"aside":true%' THEN 1 ELSE 0 END) AS aside
    FROM job WHERE result_id IS NOT NULL GROUP BY result_id
) AS jobs
WHERE jobs.result_id = result.id;

CREATE INDEX result_incomplete ON result (server) WHERE launch = '';
CREATE INDEX result_failing ON result (server, digest) WHERE verdict = 'fail' AND NOT cleared;
CREATE INDEX result_probe ON result (probe) WHERE probe IS NOT NULL;
CREATE INDEX certificate_result ON certificate (result_id);

-- A server whose pass has expired or is revoked has the verdict 'lapsed'. At the time due, a site looks at its pass again.
ALTER TABLE server ADD COLUMN due bigint;
UPDATE server SET due = 0 WHERE verdict = 'pass';
CREATE INDEX server_due ON server (due) WHERE due IS NOT NULL;
ALTER TABLE totals ADD COLUMN lapsed bigint NOT NULL DEFAULT 0;

-- A waiting job may be a stranger's, unless it is a batch's or has a priority.
UPDATE job SET spec = '{"untrusted":true,' || substr(spec, 2)
WHERE ticket IS NOT NULL AND batch IS NULL AND spec NOT LIKE '%"priority":%';
